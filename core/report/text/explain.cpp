#include "estimate/summary.hpp"
#include "evaluator/session.hpp"
#include "report/plans.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

std::string tensor_rows(const StageEstimate& stage) {
  constexpr std::size_t kMostRows = 20;
  std::vector<Row> rows = {{"", "size", "share", "count", "category", "tensor"}};
  const auto add = [&](const Tensor& tensor) {
    const auto bytes = static_cast<double>(tensor.bytes);
    rows.push_back({"", format_size(bytes),
                    fmt::format("{:.1f}%", 100 * bytes / static_cast<double>(stage.peak_bytes)),
                    std::to_string(tensor.count), tensor.category,
                    tensor.name + (tensor.hook.empty() ? "" : " (plugin " + tensor.hook + ")")});
  };
  Tensor rest{"all smaller ones; --json lists them"};
  for (const Tensor& tensor : stage.tensors) {
    if (rows.size() <= kMostRows) {
      add(tensor);
      continue;
    }
    rest.bytes += tensor.bytes;
    rest.count += tensor.count;
  }
  if (rest.bytes > 0) add(rest);
  return columns(rows, "lrrrll");
}

std::string time_text(const Planned& job) {
  const std::optional<double> step = job.estimate.step_seconds;
  if (!step || job.estimate.job["device"].text() == "cpu") return "";
  auto causes = step_by_cause(job.session.engine());
  std::ranges::stable_sort(causes, std::greater(), [](const auto& part) { return part.second; });
  constexpr double kLeastShare = 0.005;
  std::vector<Row> rows;
  for (const auto& [cause, seconds] : causes) {
    if (seconds < *step * kLeastShare) break;
    rows.push_back({"", format_seconds(seconds), fmt::format("{:.0f}%", 100 * seconds / *step),
                    cause.meaning});
  }
  return "\n" +
         wrapped("", fmt::format("A step takes roughly {}. Communication counts as far as no "
                                 "work hides it:",
                                 format_seconds(*step))) +
         columns(rows, "lrrl");
}

Value time_document(const Planned& job) {
  if (!job.estimate.step_seconds) return {};
  Value::Map causes;
  for (const auto& [cause, seconds] : step_by_cause(job.session.engine()))
    causes.emplace_back(cause.name, seconds);
  return causes;
}

}  // namespace

std::string explain_text(const Planned& job, int stage, bool colour) {
  const Estimate& estimate = job.estimate;
  const StageEstimate& result = stage_of(estimate, stage);
  std::string when = peak_place(result.peak);
  if (result.peak.phase != "optimizer") {
    when += fmt::format(", micro-batch {}", result.peak.micro_batch);
    if (result.chunks.size() > 1) when += fmt::format(" of chunk {}", result.peak.chunk);
  }
  std::string text =
      verdict_line(estimate, colour) + job_line(estimate) + "\n" +
      wrapped("", fmt::format("Stage {} peaks at {}, in {}. Alive then:", stage,
                              format_size(static_cast<double>(result.peak_bytes)), when)) +
      tensor_rows(result) + time_text(job);
  const std::vector<Remedy> remedies = remedies_for(job);
  text += remedies_text(job, remedies);
  if (remedies.empty() && !job.fits()) {
    text +=
        "\nNo single change makes it fit. `memest search` and `memest balance` try other "
        "layouts.\n";
  }
  return text + notes_text(estimate);
}

Value explain_document(const Planned& job, int stage) {
  const StageEstimate& result = stage_of(job.estimate, stage);
  Value::List tensors;
  for (const Tensor& tensor : result.tensors) {
    tensors.emplace_back(Value::Map{{"name", tensor.name},
                                    {"category", tensor.category},
                                    {"hook", tensor.hook.empty() ? Value() : tensor.hook},
                                    {"count", tensor.count},
                                    {"bytes", tensor.bytes}});
  }
  const bool in_pass = result.peak.phase != "optimizer";
  return Value::Map{{"schema", kSchema},
                    {"stage", stage},
                    {"peak_bytes", result.peak_bytes},
                    {"peak_phase", result.peak.phase},
                    {"chunk", in_pass ? result.peak.chunk : Value()},
                    {"micro_batch", in_pass ? result.peak.micro_batch : Value()},
                    {"block", in_pass ? result.peak.block : Value()},
                    {"tensors", tensors},
                    {"seconds", time_document(job)},
                    {"changes", remedies_document(job, remedies_for(job))}};
}

}  // namespace memest
