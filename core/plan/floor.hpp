#pragma once

#include "plan/plan.hpp"

namespace memest {

/// Lower bounds for every strategy that has a probe's layout, at least its recompute, and its
/// micro-batch or a divisor of that. They hold however the layers are spread, and rest only on what
/// no outside formula can bend: see `doubt`.
struct Floor {
  double passes = 0;  ///< Seconds for one of the probe's micro-batches through all stages.
  double busy = 0;    ///< Seconds of a step for which the average stage works.
  double bytes = 0;   ///< That the average stage needs, for what it holds throughout.
  /// Only memest's own formulas price it, and no tensor of theirs shrinks as the micro-batch grows.
  bool grows_with_batch = false;

  /// `bubble` is as `bubble_share` gives it, for one of the probe's micro-batches.
  double seconds(double bubble, double stages) const {
    constexpr double kRounding = 1 - 1e-9;
    return (busy + bubble * passes * (1 - 1 / stages)) * kRounding;
  }
};

/// Prices the blocks of the job that the engine has resolved. It is all zero where nothing is sure.
Floor floor_of(Engine& engine, const Budget& budget);

/// What a device needs for these live bytes, whatever tensors they are.
double least_need(double live, const Overhead& overhead, const Budget& budget);

}  // namespace memest
