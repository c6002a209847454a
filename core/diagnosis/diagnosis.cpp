// Weighs a log against its job, and names the cause.

#include "diagnosis/diagnosis.hpp"

#include "diagnosis/request.hpp"
#include "readers/logs.hpp"

namespace memest {
namespace {

/// Live tensors are estimated to within a few percent, so a job is blamed only well beyond that.
constexpr double kPeakError = 0.1;
/// The same for a job whose own range reaches the capacity, and so foresees a failure.
constexpr double kTightPeakError = 0.25;
constexpr double kUnpricedBuffers = 256 * kMiB;

/// A fault in the user's own files is an error. One in the log's job is only a finding.
void load_job(Session& session, Diagnosis& diagnosis) {
  const Session::Inputs& inputs = session.inputs();
  const bool has_config =
      !inputs.options.files.empty() || inputs.document.is_map() || !inputs.document.list().empty();
  const Value logged = has_config ? Value() : config_in(diagnosis.log);
  if (logged.is_null()) {
    if (!has_config && !inputs.spec.job().is_set(Field::hidden)) return;
    observe_or_fall_back(session, observed_in(diagnosis.log, inputs.spec));
  } else {
    Observed observed = observed_in(diagnosis.log, inputs.spec);
    std::erase_if(observed.implied, [](const auto& setting) {
      return !matches_any("device allocator", setting.first);  // the dump states the rest
    });
    try {
      observe_or_fall_back(session, std::move(observed), logged);
    } catch (const InputError& error) {
      diagnosis.why_no_job = error.what();
      return;
    }
  }
  diagnosis.has_job = true;
}

FailureCause cause_in_log(const Failure& failure, const std::optional<Occupancy>& held) {
  if (failure.is_outside_pool) return FailureCause::outside_allocator;
  if (!held) return FailureCause::too_large;
  if (held->had_room()) return FailureCause::unexplained;
  if (held->is_crowded()) return FailureCause::other_process;
  if (held->is_full_outside()) return FailureCause::outside_allocator;
  return held->is_fragmented() ? FailureCause::fragmentation : FailureCause::too_large;
}

/// The run needed all that it held and the request. Where the estimate is lower, a change must make
/// up for that too.
Budget budget_after(const Occupancy& held, const Engine& engine, const StageCost& stage) {
  const Job& job = engine.job();
  const bool is_capped = job.capacity_caps_pool();
  const double seen =
      held.allocated + held.unallocated + held.requested + (is_capped ? 0 : held.outside);
  const double unforeseen = held.least_peak() ? std::max(0.0, seen - stage.required.likely) : 0;
  return {std::floor(job.capacity() - unforeseen - (is_capped ? 0 : held.others))};
}

void weigh_failure(const Engine& engine, Diagnosis& diagnosis) {
  const Failure& failure = *diagnosis.failure();
  const std::optional<Occupancy>& held = diagnosis.occupancy;
  if (!engine.job().is_set(Field::capacity)) return;
  const Budget plain = budget_of(engine.job());
  const bool is_too_large = engine.neediest().required.low > plain.bytes;
  const bool may_fail = engine.neediest().required.high > plain.bytes;
  if (!held) {
    // Something failed, so only a job that is not even tight will do.
    diagnosis.budget = {plain.bytes, true};
    if (!failure.is_outside_pool && !may_fail) diagnosis.cause = FailureCause::unexplained;
    return;
  }
  const std::optional<int> stage = failed_stage(failure, engine);
  const double peak = peak_of(engine, stage);
  const double error =
      1 + (may_fail ? kTightPeakError : kPeakError) + engine.overhead().imbalance.high;
  const double shown = held->least_peak().value_or(0);
  if (shown > peak * error + kUnpricedBuffers) {
    diagnosis.excess_peak = shown;
    diagnosis.suspects = find_suspects(
        engine, {.stage = stage, .least = shown / (1 + kPeakError), .failure = &failure},
        diagnosis.differences);
    if (diagnosis.cause != FailureCause::other_process || held->others < shown - peak)
      diagnosis.cause = FailureCause::unexplained;
    diagnosis.budget = plain;
    return;
  }
  if (is_too_large) diagnosis.cause = FailureCause::too_large;
  // The remedy for a crowded device is to free it.
  const bool is_crowded = held->is_crowded();
  diagnosis.budget =
      is_crowded ? plain
                 : budget_after(*held, engine, stage ? engine.stages()[*stage] : engine.neediest());
}

void weigh_readings(const Engine& engine, Diagnosis& diagnosis) {
  const auto higher = std::ranges::find_if(diagnosis.comparisons, [](const Comparison& each) {
    return !each.agrees && !each.lacks_moments && each.measured_peak > each.peak;
  });
  if (higher == diagnosis.comparisons.end()) return;
  const double shown = *higher->measured_peak;
  diagnosis.excess_peak = shown;
  diagnosis.suspects = find_suspects(
      engine, {higher->stage, shown * (1 - kPeakError / 2), shown * (1 + kPeakError / 2)},
      diagnosis.differences);
}

}  // namespace

Diagnosis diagnose(Evaluator& evaluator, const std::string& log_path) {
  Session& session = session_of(evaluator);
  Diagnosis diagnosis{read_log_for(session, log_path)};
  Log& log = diagnosis.log;
  const auto with_state = std::ranges::find_if(
      log.failures, [](const Failure& each) { return occupancy_of(each).has_value(); });
  if (with_state != log.failures.end()) {
    diagnosis.chief = with_state - log.failures.begin();
    diagnosis.occupancy = occupancy_of(*with_state);
  }
  if (!log.host_kill.empty()) diagnosis.cause = FailureCause::host_memory;
  // Once a rank has failed, launchers kill the others, so a device's failure comes first.
  if (!log.failures.empty())
    diagnosis.cause = cause_in_log(*diagnosis.failure(), diagnosis.occupancy);
  diagnosis.tensors.resize(log.failures.size());

  load_job(session, diagnosis);
  assign_stages(log, diagnosis.has_job ? &session.engine().job() : nullptr);
  if (!diagnosis.has_job) return diagnosis;
  const Estimate& estimate = evaluator.estimate();
  const Engine& engine = session.engine();
  diagnosis.differences = differences_of(log, engine.job(), estimate);
  diagnosis.comparisons = compare_stages(log, engine);
  for (std::size_t index = 0; index < log.failures.size(); ++index)
    diagnosis.tensors[index] = tensors_like(log.failures[index], engine);
  log.failures.empty() ? weigh_readings(engine, diagnosis) : weigh_failure(engine, diagnosis);
  return diagnosis;
}

}  // namespace memest
