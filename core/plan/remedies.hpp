#pragma once

#include "plan/plan.hpp"

namespace memest {

/// Changes of one field that bring the job that `base` holds within `budget`: the fastest value of
/// each field. Those that leave the training the same come first, fastest first.
std::vector<Plan> find_remedies(const Engine& base, double budget);

}  // namespace memest
