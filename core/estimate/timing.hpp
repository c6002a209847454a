#pragma once

#include "job/device.hpp"
#include "job/job.hpp"
#include "pricing/block.hpp"

// A coarse model of time. It exists to rank plans; docs/planning.md has its rules and its error.

namespace memest {

/// What one block takes on one device.
struct BlockTime {
  double flops = 0;     ///< Forward, per micro-batch.
  double forward = 0;   ///< Seconds per micro-batch.
  double backward = 0;  ///< The same, with what is recomputed.
  double once = 0;      ///< Seconds per step: reducing the gradients, and the update.
};

/// `expert_flops` is what the block's `flops.*` slots gave.
BlockTime time_of(const Block& block, double expert_flops, const Job& job, const Speeds& speeds);

/// How many of the other stages' passes a stage waits for as the pipeline fills and drains: 1 under
/// 1F1B, and less where chunks are smaller or the weights' gradients fill the gaps.
double bubble_share(const Job& job);

}  // namespace memest
