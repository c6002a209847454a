#pragma once

#include "plan/plan.hpp"
#include "plan/pulse.hpp"

namespace memest {

struct Balance {
  Plan plan;  ///< Where nothing fits, the one that needs least.
  bool fits = false;
  bool is_optimal = false;  ///< Proved fastest; where nothing fits, proved smallest.
  std::vector<Cell> cells;
};

/// Spreads the layers and their recompute of the job that `base` holds, for the least step time.
/// `progress` is told the part of the allowed work that is spent; most jobs end long before 1.
Balance balance(const Engine& base, Budget budget, const ProgressCallback& progress = {});

/// The best plan of those that the job's framework has settings for.
Balance balance_expressibly(const Engine& base, Budget budget,
                            const ProgressCallback& progress = {});

struct BalancedPlans {
  Balance best;
  std::optional<Balance> expressible;  ///< Where `best` fits and the framework cannot express it.
  std::optional<Balance> safe;         ///< Where `best` is tight: the best that is not.
};
BalancedPlans balance_both_ways(const Engine& base, Budget budget,
                                const ProgressCallback& progress = {});

}  // namespace memest
