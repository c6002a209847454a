#include "plan/balance.hpp"

#include "plan/stage_choices.hpp"

namespace memest {
namespace {

/// Stages priced or looked up, after which the best plan so far stands. A count, not a clock, so
/// that the answer is the same on every machine.
constexpr Count kMostWork = 4'000'000;

using LayerCounts = std::vector<int>;  // by cell, in model order

/// The fields that state these cells, over whatever the input says of placement and recompute.
Value::Map placement_fields(const Engine& base, const std::vector<Cell>& cells) {
  const Job& job = base.job();
  Value::Map set = {{"layers_per_chunk", to_grid(job, cells, &Cell::layers)}};
  if (job.mtp_layers() > 0)
    set.emplace_back("mtp_per_chunk", to_grid(job, cells, &Cell::mtp_layers));
  set.emplace_back("recompute", "none");
  set.emplace_back("full_recompute", to_grid(job, cells, &Cell::full));
  set.emplace_back("selective_recompute", to_grid(job, cells, &Cell::selective));
  if (job.recompute_group() > 1) set.emplace_back("recompute_group", 1);
  for (const Field field : {Field::offset, Field::recompute_ranges}) {
    if (is_set_by_option(base.model(), field)) set.emplace_back(info(field).name, Value());
  }
  return set;
}

std::vector<Cell> evenly_spread(const Job& job) {
  std::vector<Cell> cells;
  lay_out_cells(job, cells);
  const auto count = static_cast<int>(cells.size());
  for (int index = 0; index < count; ++index)
    cells[index].layers = deal(static_cast<int>(job.layers()), count, index);
  cells.back().mtp_layers = static_cast<int>(job.mtp_layers());
  return cells;
}

Engine& evaluated(Engine& engine, const Value::Map& set) {
  if (const Check problem = engine.evaluate(changed_job(engine.model(), set)))
    engine.model().raise(*problem);
  return engine;
}

/// How good a placement is; less is better, in this order.
struct Score {
  double most_required = 0;  ///< 0 while it fits.
  double excess = 0;         ///< Over all stages.
  double seconds = 0;
  double unevenness = 0;  ///< Leads on where several stages are the slowest.

  auto operator<=>(const Score&) const = default;
};

/// Stages 0 to some stage, in the exact search.
struct Prefix {
  double worst;  ///< The latest finish; or, where nothing fits, the most required bytes.
  double passes;
  int layers;    ///< On the last of them.
  int previous;  ///< Its place among the prefixes before it.
};

class Balancer {
 public:
  Balancer(const Engine& base, RecomputeRule rule, Budget budget, Count most_work,
           const ProgressCallback& progress)
      : base_(base),
        job_(base.job()),
        budget_(budget),
        most_work_(most_work),
        pulse_(progress),
        cells_(evenly_spread(job_)),
        engine_(base.model()),
        chooser_(evaluated(engine_, placement_fields(base, cells_)), rule, budget,
                 [this](Count work) { report(work); }),
        bubble_(base.bubble()) {}

  Balance run() {
    LayerCounts counts;
    for (const Cell& cell : cells_) counts.push_back(cell.layers);
    const Score reached = improve(counts);
    bool is_optimal = false;
    if (job_.vpp() == 1) {
      const bool fits = reached.excess == 0;
      is_optimal = solve(counts, fits ? reached.seconds : reached.most_required, fits);
      // The smallest plan may turn out to fit, and then the fastest is wanted.
      if (const Score least = score(counts); !fits && least.excess == 0)
        is_optimal = solve(counts, least.seconds, true);
    }
    return finish(counts, is_optimal);
  }

  /// Leaves the layers where the job has them, and chooses only what to recompute.
  Balance run_in_place() {
    LayerCounts counts;
    for (const Cell& cell : base_.cells()) counts.push_back(cell.layers);
    return finish(counts, false);
  }

 private:
  Balance finish(const LayerCounts& counts, bool is_optimal) {
    place(counts);
    for (int stage = 0; stage < job_.pp(); ++stage) {
      chooser_.apply(chooser_.choose(cells_of(stage)), stage_cells_);
      for (const Cell& cell : stage_cells_) cells_[base_.cell_index(stage, cell.chunk)] = cell;
    }
    Value::Map set = placement_fields(base_, cells_);
    Plan plan = plan_of(evaluated(engine_, set), set);
    const bool fits = budget_.admits(plan);
    return {std::move(plan), fits, is_optimal, cells_};
  }

  void report(Count work) {
    pulse_.beat(std::min(1.0, static_cast<double>(work) / static_cast<double>(most_work_)));
  }

  /// The embedding and the output may have a chunk to themselves, where the framework lets them.
  int fewest_layers(std::size_t cell) const {
    const bool is_end = cell + 1 == cells_.size() || (cell == 0 && base_.earlier_modules().empty());
    const bool must_be_empty = job_.layers() < std::ssize(cells_);
    return must_be_empty || (is_end && !job_.runtime().data().ends_need_layers) ? 0 : 1;
  }

  void place(const LayerCounts& counts) {
    int first = 0;
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      cells_[index].first_layer = first;
      cells_[index].layers = counts[index];
      first += counts[index];
    }
  }

  std::span<const Cell> cells_of(int stage) {
    stage_cells_.clear();
    for (int chunk = 0; chunk < job_.vpp(); ++chunk)
      stage_cells_.push_back(cells_[base_.cell_index(stage, chunk)]);
    return stage_cells_;
  }

  Score score(const LayerCounts& counts) {
    place(counts);
    Score score;
    double passes = 0;
    for (int stage = 0; stage < job_.pp(); ++stage) {
      const StageChoice& choice = chooser_.choose(cells_of(stage));
      if (choice.required > budget_.bytes) {
        score.most_required = std::max(score.most_required, choice.required);
        score.excess += (choice.required - budget_.bytes) * choice.required;
      }
      score.seconds = std::max(score.seconds, choice.finishes);
      score.unevenness += choice.finishes * choice.finishes;
      passes += choice.passes;
    }
    score.seconds += bubble_ * passes;
    return score;
  }

  /// Moves one layer from a chunk to another for as long as that helps.
  Score improve(LayerCounts& counts) {
    Score best = score(counts);
    for (bool moved = true; std::exchange(moved, false);) {
      for (std::size_t move = 0; move < counts.size() * counts.size(); ++move) {
        const std::size_t from = move / counts.size();
        const std::size_t to = move % counts.size();
        if (chooser_.work() > most_work_ / 2) return best;
        if (from == to || counts[from] <= fewest_layers(from)) continue;
        LayerCounts next = counts;
        --next[from];
        ++next[to];
        if (const Score tried = score(next); tried < best) {
          best = tried;
          counts = std::move(next);
          moved = true;
        }
      }
    }
    return best;
  }

  /// Keeps the prefixes that no other beats in both figures.
  static void keep_undominated(std::vector<Prefix>& prefixes, const Prefix& next) {
    const auto beats = [](const Prefix& one, const Prefix& other) {
      return one.worst <= other.worst && one.passes <= other.passes;
    };
    if (std::ranges::any_of(prefixes, [&](const Prefix& kept) { return beats(kept, next); }))
      return;
    std::erase_if(prefixes, [&](const Prefix& kept) { return beats(next, kept); });
    prefixes.push_back(next);
  }

  /// Adds a stage that starts at layer `first` to each of `before`; `after` is by layers placed.
  void extend(int stage, int first, const std::vector<Prefix>& before, double bound, bool for_time,
              std::vector<std::vector<Prefix>>& after) {
    Cell cell = cells_[stage];
    cell.first_layer = first;
    const int left = static_cast<int>(job_.layers()) - first;
    const int fewest = std::max(fewest_layers(stage), stage + 1 == job_.pp() ? left : 0);
    for (cell.layers = fewest; cell.layers <= left; ++cell.layers) {
      // Both figures only rise with more layers.
      const StageChoice bare = chooser_.bare({&cell, 1});
      if (for_time ? bare.finishes > bound || bare.resident > budget_.bytes : bare.resident > bound)
        break;
      const StageChoice& choice = chooser_.choose({&cell, 1});
      if (for_time && choice.required > budget_.bytes) continue;
      for (int index = 0; index < std::ssize(before); ++index) {
        keep_undominated(
            after[first + cell.layers],
            {std::max(before[index].worst, for_time ? choice.finishes : choice.required),
             for_time ? before[index].passes + choice.passes : 0, cell.layers, index});
      }
    }
  }

  /// Dynamic programming over (stage, layers placed), for one chunk per stage. `bound` is what
  /// `counts` reaches. False if it ran out of work.
  bool solve(LayerCounts& counts, double bound, bool for_time) {
    const auto layers = static_cast<int>(job_.layers());
    std::vector<std::vector<std::vector<Prefix>>> table(1, {{Prefix{}}});
    for (int stage = 0; stage < job_.pp(); ++stage) {
      table.emplace_back(layers + 1);
      for (int first = 0; first < std::ssize(table[stage]); ++first) {
        if (chooser_.work() > most_work_) return false;
        if (table[stage][first].empty()) continue;
        extend(stage, first, table[stage][first], bound, for_time, table[stage + 1]);
      }
    }
    const std::vector<Prefix>& whole = table.back().back();
    if (whole.empty()) return false;
    auto index =
        std::ranges::min_element(
            whole, {}, [&](const Prefix& one) { return one.worst + bubble_ * one.passes; }) -
        whole.begin();
    LayerCounts solved = counts;
    for (int stage = static_cast<int>(job_.pp()), placed = layers; stage > 0; --stage) {
      const Prefix& prefix = table[stage][placed][index];
      solved[stage - 1] = prefix.layers;
      placed -= prefix.layers;
      index = prefix.previous;
    }
    if (score(solved) < score(counts)) counts = solved;
    return true;
  }

  const Engine& base_;
  const Job& job_;
  Budget budget_;
  Count most_work_;
  Pulse pulse_;
  std::vector<Cell> cells_;
  std::vector<Cell> stage_cells_;
  Engine engine_;
  StageChooser chooser_;
  double bubble_;
};

bool is_better(const Balance& one, const Balance& other) {
  if (one.fits != other.fits) return one.fits;
  return one.fits ? one.plan.seconds < other.plan.seconds : one.plan.required < other.plan.required;
}

bool is_refused(const Engine& base, const Balance& balance) {
  Engine engine(base.model(), base.schedule_cache());
  return try_plan(engine, balance.plan.set) && new_refusal(base, engine) != nullptr;
}

/// Reports a piece of work as the part of the whole that starts at `start` and is `share` long.
ProgressCallback part_of(const ProgressCallback& whole, double start, double share) {
  if (!whole) return {};
  return [&whole, start, share](double done) { whole(std::min(1.0, start + share * done)); };
}

}  // namespace

Balance balance(const Engine& base, Budget budget, const ProgressCallback& progress) {
  return Balancer(base, {}, budget, kMostWork, progress).run();
}

Balance balance_expressibly(const Engine& base, Budget budget, const ProgressCallback& progress) {
  using Form = RecomputeRule::Form;
  const Job& job = base.job();
  std::vector<RecomputeRule> rules = {{Form::same_count, 0}};
  if (job.runtime().has_mode(Recompute::selective)) rules.push_back({Form::all_selective});
  if (job.runtime().data().recompute_counts == RecomputeCounts::same_in_each_chunk) {
    // No balanced chunk holds much more than twice an even share, so larger counts go untried.
    const Count share = job.layers() / std::ssize(base.cells()) + 1;
    const Count most = std::min(job.layers() + job.mtp_layers(), 2 * share);
    for (int count = 1; count <= most; ++count) rules.push_back({Form::same_count, count});
  }
  rules.push_back({Form::same_count, kMostLayers});
  Balance best;
  bool is_optimal = true;
  for (const RecomputeRule& rule : rules) {
    const double share = 1 / static_cast<double>(rules.size());
    const double start = share * static_cast<double>(&rule - rules.data());
    Balancer balancer(base, rule, budget, kMostWork / std::ssize(rules),
                      part_of(progress, start, share));
    Balance next = balancer.run();
    // Some frameworks place the layers by themselves.
    if (is_refused(base, next)) next = balancer.run_in_place();
    is_optimal = is_optimal && next.is_optimal;
    if (&rule == rules.data() || (is_better(next, best) && !is_refused(base, next)))
      best = std::move(next);
  }
  best.is_optimal = is_optimal;
  return best;
}

BalancedPlans balance_both_ways(const Engine& base, Budget budget,
                                const ProgressCallback& progress) {
  constexpr double kThird = 1.0 / 3;
  BalancedPlans plans{balance(base, budget, part_of(progress, 0, kThird))};
  const bool must_express = is_refused(base, plans.best);
  if (must_express) {
    plans.best = balance_expressibly(base, budget, part_of(progress, kThird, kThird));
  } else if (plans.best.fits && !base.job().runtime().can_express(plans.best.cells)) {
    plans.expressible = balance_expressibly(base, budget, part_of(progress, kThird, kThird));
  }
  if (plans.best.fits && plans.best.plan.required_at_most > base.job().capacity()) {
    const auto solve = must_express ? balance_expressibly : balance;
    plans.safe = solve(base, {budget.bytes, true}, part_of(progress, 2 * kThird, kThird));
  }
  return plans;
}

}  // namespace memest
