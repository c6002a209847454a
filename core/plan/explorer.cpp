#include "plan/explorer.hpp"

namespace memest {
namespace {

/// The strategy with the first value of each axis that is still open below `choice`.
Strategy first_under(Strategy strategy, const Choice& choice, Field axis) {
  const Choice* at = &choice;
  for (const auto* field = std::ranges::find(kSearchFields, axis); !at->next.empty(); ++field) {
    at = &at->next.front();
    strategy.set(*field, at->value);
  }
  return strategy;
}

Strategy with_any_batch(Strategy strategy) {
  strategy.set(Field::micro_batch, 0);
  return strategy;
}

}  // namespace

void Findings::add(const Found& found) {
  const auto kin_of = [&](const Strategy& strategy) {
    return goal_->lists_tunings ? strategy : strategy.without_tuning();
  };
  const auto [kin, is_new] = by_kin_.try_emplace(kin_of(found.strategy));
  if (!is_new && *kin->second < found) return;
  if (!is_new) listed_.erase(kin->second);
  kin->second = listed_.insert(found).first;
  if (goal_->top == 0 || listed_.size() <= goal_->top) return;
  by_kin_.erase(kin_of(listed_.rbegin()->strategy));
  listed_.erase(std::prev(listed_.end()));
}

void Findings::add(const Findings& other) {
  evaluated += other.evaluated;
  pruned += other.pruned;
  for (const auto& [reason, count] : other.rejected) rejected[reason] += count;
  safe = std::min(safe, other.safe);
  least_required = std::min(least_required, other.least_required);
  for (const Found& found : other.listed_) add(found);
}

Bar Findings::bar(const Bar& outer) const {
  const bool is_full = goal_->top > 0 && listed_.size() == goal_->top;
  return {std::min(outer.listed_seconds, is_full ? listed_.rbegin()->seconds : kNever),
          goal_->recommends ? std::min(outer.safe_seconds, safe.seconds) : 0,
          goal_->recommends ? std::min(outer.least_required, least_required) : 0};
}

double Findings::seconds_of_kin(const Strategy& strategy) const {
  const auto kin = goal_->lists_tunings ? by_kin_.end() : by_kin_.find(strategy.without_tuning());
  if (kin == by_kin_.end()) return kNever;
  return kin->second->seconds;
}

Explorer::Explorer(const Model& model, std::shared_ptr<ScheduleCache> schedules, const Space& space,
                   const Goal& goal, std::function<void()> on_work)
    : engine_(model, std::move(schedules)),
      space_(space),
      goal_(goal),
      on_work_(std::move(on_work)),
      capacity_(model.stated().is_set(Field::capacity) ? model.stated().capacity() : kNever) {}

const Job& Explorer::job_for(const Strategy& strategy) {
  on_work_();
  job_ = engine_.model().stated();
  space_.list_changes(strategy, changes_);
  for (const auto& [field, value] : changes_) job_.store(field, value, level::first_option);
  return job_;
}

Floor Explorer::probe(const Strategy& strategy) {
  try {
    return !goal_.prunes || engine_.resolve(job_for(strategy)) ? Floor{}
                                                               : floor_of(engine_, goal_.budget);
  } catch (const InputError&) {
    return {};  // Other strategies may yet be priced.
  }
}

double Explorer::least_bubble(const Strategy& strategy, Count rank_batch, Count vpp) const {
  const Schedule& schedule = engine_.model().stated().schedule();
  // Where the search does not choose the chunks, they may follow the stages.
  if (!strategy.varies(Field::vpp)) vpp = kMostLayers;
  return schedule.actions || schedule.splits_sequence
             ? 0
             : bubble_share(schedule, rank_batch / strategy.get(Field::micro_batch),
                            strategy.get(Field::pp), vpp);
}

/// No micro-batch is faster than the whole batch in one pass, and none has a shorter bubble than
/// one sequence's share of that pass.
std::pair<double, double> Explorer::floor_of_layout(const Layout& layout) {
  Strategy whole = first_under(layout.strategy, *layout.rest, Field::micro_batch);
  const Count most_chunks = engine_.model().runtime().data().most_chunks;
  const auto smallest = whole.get<double>(Field::micro_batch);
  const double bubble = least_bubble(whole, layout.rank_batch, std::max<Count>(most_chunks, 2));
  if (whole.varies(Field::micro_batch)) whole.set(Field::micro_batch, layout.rank_batch);
  if (whole.varies(Field::recompute)) whole.set(Field::recompute, 0);
  const bool has_least_recompute =
      whole.varies(Field::recompute) || !whole.varies(Field::recompute_ops);
  const Floor floor = has_least_recompute ? probe(whole) : Floor{};
  return {floor.seconds(bubble * smallest / whole.get<double>(Field::micro_batch),
                        whole.get<double>(Field::pp)),
          floor.bytes};
}

bool Explorer::rules_out(double seconds, double bytes, const Bar& bar) const {
  return bytes > std::max(goal_.budget.bytes, bar.least_required) ||
         seconds > std::max(bar.listed_seconds, bar.safe_seconds);
}

void Explorer::explore(const Layout& layout, const Bar& bar, Findings& findings) {
  rank_batch_ = layout.rank_batch;
  needs_.clear();
  outer_ = &bar;
  findings_ = &findings;
  Strategy strategy = layout.strategy;
  for (const Choice& batching : layout.rest->next) {
    strategy.set(Field::micro_batch, batching.value);
    explore_recompute(strategy, batching);
  }
}

void Explorer::explore_recompute(Strategy strategy, const Choice& batching) {
  const Count most_chunks = std::max<Count>(engine_.model().runtime().data().most_chunks, 2);
  const double bubble = least_bubble(strategy, rank_batch_, most_chunks);
  Floor without_recompute;
  for (const Choice& mode : batching.next) {
    strategy.set(Field::recompute, mode.value);
    for (const Choice& ops : mode.next) {
      strategy.set(Field::recompute_ops, ops.value);
      if (rules_out(without_recompute.seconds(bubble, strategy.get<double>(Field::pp)),
                    without_recompute.bytes, findings_->bar(*outer_))) {
        findings_->pruned += ops.strategies;
        continue;
      }
      const Floor floor = probe(first_under(strategy, ops, Field::vpp));
      if (mode.value == 0) without_recompute = floor;
      explore_chunks(strategy, ops, floor);
    }
  }
}

/// The most chunks come first, since they tend to be fastest and so raise the bar.
void Explorer::explore_chunks(Strategy strategy, const Choice& recomputing, const Floor& floor) {
  for (auto chunks = recomputing.next.rbegin(); chunks != recomputing.next.rend(); ++chunks) {
    strategy.set(Field::vpp, chunks->value);
    const double seconds = floor.seconds(least_bubble(strategy, rank_batch_, chunks->value),
                                         strategy.get<double>(Field::pp));
    for (const Choice& output : chunks->next) {
      strategy.set(Field::output_takes_slot, output.value);
      for (const Choice& embedding : output.next) {
        strategy.set(Field::embedding_takes_slot, embedding.value);
        Bar bar = findings_->bar(*outer_);
        bar.listed_seconds = std::min(bar.listed_seconds, findings_->seconds_of_kin(strategy));
        if (rules_out(seconds, floor.bytes, bar) ||
            (floor.grows_with_batch && rules_out(0, need_of_smaller_batch(strategy), bar))) {
          ++findings_->pruned;
        } else {
          judge(strategy, floor, bar);
        }
      }
    }
  }
}

double Explorer::need_of_smaller_batch(const Strategy& strategy) const {
  const auto need = needs_.find(with_any_batch(strategy));
  if (need == needs_.end()) return 0;
  ScheduleShape shape = need->second.shape;
  shape.micro_batches = static_cast<int>(rank_batch_ / strategy.get(Field::micro_batch));
  return shortened(shape) == need->second.shape ? need->second.bytes : 0;
}

void Explorer::remember_need(const Strategy& strategy, double bytes) {
  const Job& job = engine_.job();
  const bool has_fixed_groups = job.vpp() == 1 || !job.runtime().data().even_rounds;
  if (has_fixed_groups && !job.schedule().actions &&
      job.in_flight_rule() != InFlightRule::closed_form)
    needs_[with_any_batch(strategy)] = {bytes, shortened(shape_of(job, false))};
}

/// Prices stage after stage, until one shows that the strategy is of no interest.
void Explorer::judge(const Strategy& strategy, const Floor& floor, const Bar& bar) {
  double required = 0;
  double peak = 0;
  double finishes = 0;
  bool is_tight = false;
  bool was_stopped = false;
  const Engine::Veto veto = [&](const StageCost& stage) {
    required = std::max(required, goal_.budget.need(stage.required));
    peak = std::max(peak, stage.peak());
    finishes = std::max(finishes, engine_.finishing_seconds(stage));
    is_tight = is_tight || std::floor(stage.required.high) > capacity_;
    const double seconds = Floor{0, finishes + engine_.bubble() * floor.passes}.seconds(0, 1);
    was_stopped = goal_.prunes && rules_out(seconds, required,
                                            {bar.listed_seconds, is_tight ? 0 : bar.safe_seconds,
                                             bar.least_required});
    return was_stopped;
  };
  const char* refusal = nullptr;
  try {
    Check problem = engine_.resolve(job_for(strategy));
    if (!problem) refusal = engine_.refusal();
    if (!problem && refusal == nullptr) problem = engine_.price(veto);
    if (problem) refusal = problem->reason;
  } catch (const InputError&) {
    refusal = "a plugin or a formula cannot price it";
  }
  if (refusal != nullptr) {
    ++findings_->rejected[refusal];
    return;
  }
  ++findings_->evaluated;
  if (floor.grows_with_batch)
    remember_need(strategy, least_need(peak, engine_.overhead(), goal_.budget));
  if (required > goal_.budget.bytes) ++findings_->rejected[kTooLarge];
  if (was_stopped) return;
  findings_->least_required = std::min(findings_->least_required, required);
  if (required > goal_.budget.bytes) return;
  const Found found{engine_.step_seconds(), required, strategy};
  findings_->add(found);
  if (!is_tight) findings_->safe = std::min(findings_->safe, found);
}

}  // namespace memest
