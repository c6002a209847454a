#pragma once

#include "estimate/engine.hpp"

namespace memest {

/// Fills in what a stage needs beyond its live tensors: `reserved` and `required`.
void add_overhead(const Model& model, const Job& job, StageCost& cost);

}  // namespace memest
