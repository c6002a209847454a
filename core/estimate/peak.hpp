#pragma once

#include "estimate/engine.hpp"
#include "memest/estimate.hpp"

namespace memest {

/// Fills in when a stage peaks, the tensors alive then, and their sums by category.
void describe_peak(const Engine& engine, int stage, StageEstimate& result);

/// Every category, at zero.
Breakdown empty_breakdown();

}  // namespace memest
