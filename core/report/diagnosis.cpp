#include "report/diagnosis.hpp"

#include "plan/paste.hpp"
#include "report/plans.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

Value or_null(std::optional<double> number) { return number ? Value(*number) : Value(); }
std::string size_or_dash(std::optional<double> bytes) { return bytes ? format_size(*bytes) : "-"; }

std::optional<Planned> job_to_change(Evaluator& evaluator, const Diagnosis& diagnosis) {
  if (!diagnosis.budget) return {};
  Session& session = session_of(evaluator);
  return Planned{session, session.model(), evaluator.estimate(), *diagnosis.budget};
}

Value failure_document(const Failure& failure, const std::vector<std::string>& tensors) {
  const Figures& figures = failure.figures;
  const bool is_in_step = !failure.phase.empty() && !matches_any(kOutsideStep, failure.phase);
  return Value::Map{{"backend", failure.backend},
                    {"rank", or_null(figures.rank())},
                    {"stage", or_null(figures[Fact::stage])},
                    {"device", or_null(figures[Fact::device])},
                    {"phase", is_in_step ? Value(failure.phase) : Value()},
                    {"requested_bytes", or_null(figures[Fact::requested])},
                    {"capacity_bytes", or_null(figures[Fact::capacity])},
                    {"allocated_bytes", or_null(figures[Fact::allocated])},
                    {"reserved_bytes", or_null(figures[Fact::reserved])},
                    {"free_bytes", or_null(figures[Fact::free])},
                    {"tensors", Value::list_of(tensors)}};
}

Value reading_document(const Figures& figures) {
  return Value::Map{{"rank", or_null(figures.rank())},
                    {"stage", or_null(figures[Fact::stage])},
                    {"iteration", or_null(figures[Fact::iteration])},
                    {"allocated_bytes", or_null(figures[Fact::allocated])},
                    {"max_allocated_bytes", or_null(figures[Fact::max_allocated])},
                    {"reserved_bytes", or_null(figures[Fact::reserved])},
                    {"max_reserved_bytes", or_null(figures[Fact::max_reserved])},
                    {"device_bytes", or_null(figures[Fact::device_used])}};
}

Value comparison_document(const Comparison& comparison) {
  return Value::Map{{"stage", comparison.stage},
                    {"first_step", comparison.lacks_moments},
                    {"max_allocated_bytes", or_null(comparison.measured_peak)},
                    {"peak_bytes", std::floor(comparison.peak)},
                    {"max_reserved_bytes", or_null(comparison.measured_pool)},
                    {"reserved_bytes", std::floor(comparison.pool.likely)},
                    {"agrees", comparison.agrees}};
}

std::string comparison_rows(const std::vector<Comparison>& comparisons) {
  const auto error = [](std::optional<double> measured, double estimated) {
    return measured > 0 ? fmt::format("{:+.1f}%", 100 * (estimated / *measured - 1)) : "-";
  };
  std::vector<Row> rows = {
      {"stage", "max allocated", "estimated", "off by", "max reserved", "estimated", "off by", ""}};
  for (const Comparison& each : comparisons) {
    rows.push_back({std::to_string(each.stage), size_or_dash(each.measured_peak),
                    format_size(each.peak), error(each.measured_peak, each.peak),
                    size_or_dash(each.measured_pool), format_size(each.pool.likely),
                    error(each.measured_pool, each.pool.likely),
                    each.lacks_moments ? "first step" : ""});
  }
  const bool has_first_steps = std::ranges::any_of(comparisons, &Comparison::lacks_moments);
  return "\n" + columns(rows, "rrrrrrrl") +
         (has_first_steps ? wrapped("",
                                    "A first step's passes run before the optimizer has its "
                                    "moments, and are estimated so. Later steps need more.")
                          : "");
}

/// A recipe's changes are its own lines already, but those of a script are memest's options.
std::string first_in_own_terms(const Planned& job, const Remedy& remedy) {
  if (remedy.edit || job.model.spec().recipe) return "";
  if (paste_of(job.model, remedy.plan).format == "options") return "";
  return "\n" + wrapped("", "The first of these is " + set_options(remedy.plan.set) + ".") +
         paste_text(job, remedy.plan).substr(1);
}

/// Without a job: the highest figures of any rank.
std::string highest_line(const Log& log) {
  std::vector<std::string> parts;
  for (const auto& [figure, label] :
       {std::pair(Fact::max_allocated, "allocated"), std::pair(Fact::max_reserved, "reserved"),
        std::pair(Fact::device_used, "used on the device")}) {
    std::optional<double> most;
    for (const LogReading& reading : log.readings) most = std::max(most, reading.figures[figure]);
    if (most) parts.push_back(format_size(*most) + " " + label);
  }
  if (parts.empty()) return "";
  const bool is_first = std::ranges::all_of(
      log.readings, [](const LogReading& each) { return each.figures[Fact::iteration] == 1; });
  return "\n" + wrapped("", fmt::format("The highest readings: {}.{}", join(parts),
                                        is_first ? " They are of the first step, whose passes run "
                                                   "without the optimizer's moments."
                                                 : ""));
}

}  // namespace

std::string diagnosis_text(Evaluator& evaluator, const Diagnosis& diagnosis) {
  std::string text;
  for (const std::string& finding : findings_of(evaluator, diagnosis)) text += wrapped("", finding);
  text += diagnosis.comparisons.empty() ? highest_line(diagnosis.log)
                                        : comparison_rows(diagnosis.comparisons);
  if (!diagnosis.has_job) return text;
  if (const std::optional<Planned> job = job_to_change(evaluator, diagnosis); job && !job->fits()) {
    const std::vector<Remedy> remedies = remedies_for(*job);
    text += remedies.empty()
                ? "\nNo single change makes it fit. `memest search` tries other layouts.\n"
                : remedies_text(*job, remedies) + first_in_own_terms(*job, remedies.front());
  }
  return text + "\n" + job_line(evaluator.estimate()) + notes_text(evaluator.estimate());
}

Value diagnosis_document(Evaluator& evaluator, const Diagnosis& diagnosis) {
  static constexpr std::array causes = {"",
                                        "too_large",
                                        "fragmentation",
                                        "other_process",
                                        "outside_allocator",
                                        "host_memory",
                                        "unexplained"};
  const Log& log = diagnosis.log;
  const bool has_failed = diagnosis.cause != FailureCause::none;
  const char* without_failure = log.readings.empty() ? "unknown" : "ran";
  Value::List failures;
  for (std::size_t index = 0; index < log.failures.size(); ++index)
    failures.push_back(failure_document(log.failures[index], diagnosis.tensors[index]));
  Value::List readings;
  for (const LogReading& reading : log.readings)
    readings.push_back(reading_document(reading.figures));
  Value::List stages;
  for (const Comparison& each : diagnosis.comparisons) stages.push_back(comparison_document(each));
  const std::optional<Planned> job = job_to_change(evaluator, diagnosis);
  return Value::Map{
      {"schema", kSchema},
      {"outcome", has_failed ? "oom" : without_failure},
      {"cause", has_failed ? Value(causes[index_of(diagnosis.cause)]) : Value()},
      {"findings", Value::list_of(findings_of(evaluator, diagnosis))},
      {"failures", failures},
      {"readings", readings},
      {"omitted", log.omitted},
      {"stages", stages},
      {"estimate", diagnosis.has_job
                       ? run_document(evaluator.estimate(), with_details(evaluator, {}))
                       : Value()},
      {"changes", job ? remedies_document(*job, remedies_for(*job)) : Value(Value::List{})}};
}

}  // namespace memest
