// A trial run's figures in place of the presets'. Live tensors are never scaled.

#include "diagnosis/diagnosis.hpp"
#include "estimate/summary.hpp"

namespace memest {
namespace {

Spread exactly(double figure) { return {figure, figure, figure}; }

/// What the presets do not explain counts as context, since that stays the same in another layout.
void take_overhead(double outside, const Engine& engine, const StageCost& stage,
                   Observed& observed) {
  const Overhead& preset = engine.overhead();
  const double expected = preset.outside_pool().likely;
  if (expected == 0) return;
  const double measured = std::max(0.0, outside - stage.outside_pool);
  const double share = std::min(1.0, measured / expected);
  observed.communicator = exactly(share * engine.model().device().communicator.likely);
  observed.context = exactly(measured - share * preset.communicators.likely);
}

/// Nothing if the pool cannot be that of this job's tensors.
std::optional<double> slack_of(const Comparison& trial, const Engine& engine) {
  const double pool = *trial.measured_pool - engine.stages()[trial.stage].graph_pool;
  // Where the job is the trial's, the share is the one that gives the trial's pool back.
  const double estimated = trial.peak * (1 + engine.overhead().imbalance.likely);
  const double live = trial.agrees ? estimated : trial.measured_peak.value_or(estimated);
  if (!trial.agrees && !trial.measured_peak && (pool < live || pool > 2 * live)) return {};
  return live > 0 ? std::optional(std::clamp(pool / live - 1, 0.0, 2.0)) : std::nullopt;
}

/// The causes of the slack are measured; how blocks happen to be split stays as uncertain as it
/// was.
Spread around(double slack, const Engine& engine) {
  const Spread& rounding = engine.model().runtime().data().slack.peak;
  return {std::max(0.0, slack - (rounding.likely - rounding.low)), slack,
          slack + (rounding.high - rounding.likely)};
}

std::string disagreement_text(const Comparison& trial) {
  const bool has_peak = trial.measured_peak.has_value();
  return fmt::format(
      "on stage {} it shows {} {}, where this job has {}, so it may be the log of other settings; "
      "live tensors are not scaled to it",
      trial.stage, has_peak ? "live tensors of" : "a pool of",
      format_size(has_peak ? *trial.measured_peak : *trial.measured_pool),
      format_size(has_peak ? trial.peak : trial.pool.likely));
}

/// The stage with the largest pool decides whether a job fits, so its figures are taken.
void take_readings(const Log& log, const Engine& engine, Observed& observed) {
  const std::vector<Comparison> stages = compare_stages(log, engine);
  if (stages.empty()) return;
  if (const auto other = std::ranges::find(stages, false, &Comparison::agrees);
      other != stages.end())
    observed.notes.warnings.push_back(log.name + ": " + disagreement_text(*other));
  const Comparison& fullest = *std::ranges::max_element(stages, {}, &Comparison::measured_pool);
  if (fullest.measured_outside)
    take_overhead(*fullest.measured_outside, engine, engine.stages()[fullest.stage], observed);
  if (!fullest.measured_pool) return;
  if (const std::optional<double> slack = slack_of(fullest, engine))
    observed.pool_slack = around(*slack, engine);
}

/// A failed allocator has just emptied its cache, so its message tells nothing of the slack.
void take_failures(const Log& log, const Engine& engine, Observed& observed) {
  for (const Failure& failure : log.failures) {
    const std::optional<Occupancy> held = occupancy_of(failure);
    if (!held) continue;
    const double peak = peak_of(engine, {});
    if (held->least_peak() > peak * (1 + engine.overhead().imbalance.high) + agreed_error(peak)) {
      observed.notes.warnings.push_back(
          fmt::format("{}: its live tensors came to at least {}, where this job has {}, so it may "
                      "be the log of other settings",
                      log.name, format_size(*held->least_peak()), format_size(peak)));
    }
    if (!observed.context && held->outside > 0)
      take_overhead(held->outside, engine, engine.neediest(), observed);
    return;
  }
}

std::string taken_text(const Observed& observed) {
  std::vector<std::string> taken;
  if (!observed.limits.empty())
    taken.push_back("a capacity of " + format_size(observed.limits.front().second.number()));
  if (observed.context) {
    taken.push_back(fmt::format("a context of {} and communicators of {} each",
                                format_size(observed.context->likely),
                                format_size(observed.communicator->likely)));
  }
  if (observed.pool_slack)
    taken.push_back(fmt::format("a pool {:.1f}% over the peak", 100 * observed.pool_slack->likely));
  return join(taken, "; ");
}

}  // namespace

void calibrate(Evaluator& evaluator, const std::string& log_path) {
  Session& session = session_of(evaluator);
  Log log = read_log_for(session, log_path);
  Observed observed = observed_in(log, session.inputs().spec);
  if (log.readings.empty() && !log.capacity && !log.allowed) {
    refuse(
        "--calibrate: {} shows no figure of device memory; `memest diagnose` tells what it finds "
        "in a log",
        log.name);
  }
  // The job that is asked about stays the user's, so the log adds only the machine and what the job
  // cannot do without.
  std::erase_if(observed.implied, [&](const auto& setting) {
    const Field field = find_field(setting.first).value_or(Field::name);
    return field != Field::device && field != Field::allocator &&
           !session.inputs().spec.needs.contains(field);
  });
  observe_or_fall_back(session, observed);
  observed = session.inputs().observed;
  const Engine& own = session.engine();
  const std::vector<Difference> differences = differences_of(log, own.job(), summarize(own));
  if (!differences.empty()) {
    observed.notes.warnings.push_back(
        fmt::format("{}: that run had {}", log.name, differences_text(differences)));
  }
  // The readings are set against the settings that the log states, where the job can have them.
  Engine logged(own.model());
  const Engine& trial = try_plan(logged, as_logged(differences)) ? logged : own;
  assign_stages(log, &trial.job());
  take_readings(log, trial, observed);
  take_failures(log, trial, observed);
  if (const std::string taken = taken_text(observed); taken.empty()) {
    observed.notes.warnings.push_back(fmt::format(
        "{}: it gives no capacity, overhead or slack for this job, so the presets stand",
        log.name));
  } else {
    observed.notes.assumptions.push_back(fmt::format("as measured in {}: {}", log.name, taken));
  }
  session.observe(std::move(observed));
}

}  // namespace memest
