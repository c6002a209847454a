#pragma once

#include "job/device.hpp"
#include "job/job.hpp"
#include "pricing/block.hpp"
#include "pricing/churn.hpp"

// A coarse model of time. It exists to rank plans; docs/planning.md has its rules and its error.

namespace memest {

/// What one block takes on one device.
struct BlockTime {
  double flops = 0;     ///< Forward, per micro-batch.
  double forward = 0;   ///< Seconds per micro-batch.
  double backward = 0;  ///< The same, with what is recomputed.
  double once = 0;      ///< Seconds per step: reducing the gradients, and the update.
};

Traffic traffic_of(const Block& block, const Job& job);
BlockTime time_of(const Block& block, const Job& job, const Speeds& speeds);

}  // namespace memest
