#pragma once

#include <optional>
#include <vector>

#include "estimate/engine.hpp"

namespace memest {

/// A stage's memory over one step.
struct Timeline {
  std::vector<double> passes;  ///< The most bytes alive in each action, or run of actions.
  double update = 0;           ///< The same in the optimizer step.
  /// The name and the peak of each phase before training.
  std::vector<std::pair<const char*, double>> earlier_phases = {};
};

/// At most `most_points` passes. Nothing where a closed form or a formula counts the micro-batches
/// in flight, since the peak then does not follow from the actions.
std::optional<Timeline> timeline_of(const Engine& engine, int stage, std::size_t most_points);

}  // namespace memest
