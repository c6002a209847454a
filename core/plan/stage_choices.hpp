#pragma once

#include <unordered_map>

#include "plan/plan.hpp"

namespace memest {

/// Which recompute counts a plan may use.
struct RecomputeRule {
  enum class Form : std::uint8_t {
    any,
    same_count,  ///< The first `count` layers of every chunk are fully recomputed.
    all_selective
  };
  Form form = Form::any;
  int count = 0;
};

/// A stage with its recompute chosen. The counts run through its chunks in order.
struct StageChoice {
  int full = 0;
  int selective = 0;
  double required = 0;  ///< As the budget counts it.
  double resident = 0;
  double passes = 0;    ///< Seconds for one micro-batch.
  double finishes = 0;  ///< What the step takes beyond the bubble, if this stage is the slowest.
};

/// Prices one stage at a time, for any layers that it might hold, and remembers the answers.
class StageChooser {
 public:
  /// `engine` holds an evaluation of the job, and is left in no useful state.
  /// `on_work` is called now and then with `work()`.
  StageChooser(Engine& engine, RecomputeRule rule, Budget budget,
               std::function<void(Count)> on_work);

  /// The fastest recompute that fits these cells, one per chunk; else the one that needs least.
  const StageChoice& choose(std::span<const Cell> cells);
  /// The stage without recompute.
  StageChoice bare(std::span<const Cell> cells) { return price(cells, 0, 0); }
  void apply(const StageChoice& choice, std::span<Cell> cells) const;
  /// How many stages it has priced or looked up.
  Count work() const { return work_; }

 private:
  StageChoice price(std::span<const Cell> cells, int full, int selective);
  StageChoice best_counts(std::span<const Cell> cells);

  Engine& engine_;
  RecomputeRule rule_;
  Budget budget_;
  std::function<void(Count)> on_work_;
  bool reads_layer_ = false;  // a formula tells equal layers apart
  std::u32string kinds_;      // by layer
  std::u32string key_;
  std::unordered_map<std::u32string, StageChoice> known_;
  std::vector<Cell> scratch_;
  Count work_ = 0;
};

}  // namespace memest
