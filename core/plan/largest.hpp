#pragma once

#include "plan/plan.hpp"
#include "plan/pulse.hpp"

namespace memest {

struct Largest {
  std::optional<Plan> plan;  ///< Empty if not even the smallest value fits.
  Count step = 0;            ///< This much more does not fit; 0 where memory is not the limit.
  std::string limit;         ///< What the limit is then.
};

/// The largest `seq` or `micro_batch` whose required bytes are within `budget`. How much is left to
/// try is not known, so `progress` is always told 0.
Largest find_largest(const Engine& base, Field field, Budget budget,
                     const ProgressCallback& progress = {});

}  // namespace memest
