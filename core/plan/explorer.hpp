#pragma once

#include "plan/floor.hpp"
#include "plan/space.hpp"

namespace memest {

constexpr double kNever = std::numeric_limits<double>::infinity();

constexpr std::string_view kTooLarge = "does not fit";

/// A strategy that fits.
struct Found {
  double seconds = kNever;
  double required = 0;
  Strategy strategy;

  auto operator<=>(const Found&) const = default;
};

/// What a search is after.
struct Goal {
  Budget budget;
  std::size_t top = 0;         ///< 0 for all.
  bool lists_tunings = false;  ///< Else each strategy is listed once, with its fastest tuning.
  bool recommends = false;     ///< As in `SearchOptions`.
  bool prunes = true;
};

/// A strategy is of no interest unless it is within these.
struct Bar {
  double listed_seconds = kNever;
  double safe_seconds = kNever;
  double least_required = kNever;
};

/// What a part of the search has met.
class Findings {
 public:
  explicit Findings(const Goal& goal) : goal_(&goal) {}

  void add(const Found& found);
  void add(const Findings& other);
  /// The stricter of `outer` and of what was found here.
  Bar bar(const Bar& outer = {}) const;
  /// The seconds of the listed tuning of this strategy.
  double seconds_of_kin(const Strategy& strategy) const;
  /// Fastest first.
  const std::set<Found>& listed() const { return listed_; }

  Count evaluated = 0;
  Count pruned = 0;
  std::map<std::string_view, Count> rejected;
  Found safe;
  double least_required = kNever;

 private:
  const Goal* goal_;
  std::set<Found> listed_;
  std::map<Strategy, std::set<Found>::const_iterator> by_kin_;
};

/// Goes through one layout after another, and prices what no bound rules out. One thread uses one.
class Explorer {
 public:
  /// `on_work` is called now and then, and may throw to cancel.
  Explorer(const Model& model, std::shared_ptr<ScheduleCache> schedules, const Space& space,
           const Goal& goal, std::function<void()> on_work);

  /// The least seconds and bytes of any strategy with this layout.
  std::pair<double, double> floor_of_layout(const Layout& layout);
  /// Whether such a floor rules its strategies out.
  bool rules_out(double seconds, double bytes, const Bar& bar) const;
  /// What it finds depends on `bar` alone, and not on any earlier layout.
  void explore(const Layout& layout, const Bar& bar, Findings& findings);

 private:
  /// What a strategy needed at least, under this schedule.
  struct Need {
    double bytes;
    ScheduleShape shape;
  };

  const Job& job_for(const Strategy& strategy);
  Floor probe(const Strategy& strategy);
  double least_bubble(const Strategy& strategy, Count rank_batch, Count vpp) const;
  /// Each goes through one of `kSearchFields`, or several.
  void explore_recompute(Strategy strategy, const Choice& batching);
  void explore_chunks(Strategy strategy, const Choice& recomputing, const Floor& floor);
  /// What the same strategy needed with a smaller micro-batch, if its schedule was alike; else 0.
  double need_of_smaller_batch(const Strategy& strategy) const;
  void remember_need(const Strategy& strategy, double bytes);
  void judge(const Strategy& strategy, const Floor& floor, const Bar& bar);

  Engine engine_;
  const Space& space_;
  const Goal& goal_;
  std::function<void()> on_work_;
  double capacity_;
  Job job_;
  FieldChanges changes_;
  // Of the layout that is being explored.
  Count rank_batch_ = 0;
  std::map<Strategy, Need> needs_;  // whatever the micro-batch
  const Bar* outer_ = nullptr;
  Findings* findings_ = nullptr;
};

}  // namespace memest
