#pragma once

#include "job/job.hpp"

namespace memest {

/// A plugin's schedule for one job, checked by running all its stages together.
struct CustomPipeline {
  std::vector<Actions> stages;
  double bubble = 1;  ///< As `bubble_share` gives it for a built-in.
};

/// Throws a PluginError unless every micro-batch finishes, in an order that can run.
CustomPipeline run_custom_schedule(const Job& job);

}  // namespace memest
