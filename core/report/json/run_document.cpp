// What `memest run --json` gives a program.

#include "estimate/summary.hpp"
#include "readers/document/json.hpp"
#include "report/report.hpp"

namespace memest {
namespace {

Value breakdown_document(const Breakdown& breakdown) {
  return Value::Map(breakdown.begin(), breakdown.end());
}

Value::Map chunk_entries(const ChunkEstimate& chunk) {
  return {{"layers", chunk.layers},
          {"mtp_layers", chunk.mtp_layers},
          {"full_recompute", chunk.full_recompute},
          {"selective_recompute", chunk.selective_recompute},
          {"in_flight", chunk.in_flight},
          {"saved_bytes", chunk.saved_bytes}};
}

Value layer_document(const LayerEstimate& layer) {
  return Value::Map{{"chunk", layer.chunk},
                    {"layer", is_body(layer.type) ? layer.layer : Value()},
                    {"kind", layer.kind},
                    {"module", layer.module.empty() ? Value() : layer.module},
                    {"recompute", choice_name(kRecomputeModes, recompute_of(layer.type))},
                    {"in_flight", layer.in_flight},
                    {"parameters", layer.parameters},
                    {"routed_parameters", layer.routed_parameters},
                    {"shared_parameters", layer.shared_parameters},
                    {"static_bytes", layer.static_bytes},
                    {"dynamic_bytes", layer.dynamic_bytes},
                    {"saved_bytes", layer.saved_bytes},
                    {"buffer_bytes", layer.buffer_bytes},
                    {"working_bytes", layer.working_bytes},
                    {"flops", layer.flops},
                    {"breakdown", breakdown_document(layer.breakdown)}};
}

Value stage_document(const StageEstimate& stage, const ReportOptions& options) {
  Value::List chunks;
  for (const ChunkEstimate& chunk : stage.chunks) chunks.emplace_back(chunk_entries(chunk));
  Value::Map entries = chunk_entries(stage);
  entries.insert(entries.begin(), {"stage", stage.stage});
  entries.insert(entries.end(), {{"chunks", chunks},
                                 {"parameters", stage.parameters},
                                 {"peak_bytes", stage.peak_bytes},
                                 {"peak_phase", stage.peak.phase},
                                 {"static_bytes", stage.static_bytes},
                                 {"dynamic_bytes", stage.dynamic_bytes},
                                 {"resident_bytes", stage.resident_bytes},
                                 {"reserved_bytes", stage.reserved_bytes},
                                 {"required_bytes", stage.required_bytes},
                                 {"required_range", Value::list_of(stage.required_range)},
                                 {"host_bytes", stage.host_bytes},
                                 {"breakdown", breakdown_document(stage.breakdown)}});
  if (stage.stage < std::ssize(options.details.overheads))
    entries.emplace_back("overhead", breakdown_document(options.details.overheads[stage.stage]));
  if (options.lists_layers(stage.stage)) {
    Value::List layers;
    for (const LayerEstimate& layer : stage.layer_log) layers.push_back(layer_document(layer));
    entries.emplace_back("layer_log", layers);
  }
  return entries;
}

}  // namespace

Value run_document(const Estimate& estimate, const ReportOptions& options) {
  static constexpr std::array verdicts = {"", "fits", "tight", "exceeds"};
  static constexpr std::array bounds = {"", "upper", "lower", "unknown"};
  const Bound bound = bound_of(estimate);
  if (options.stage) stage_of(estimate, *options.stage);
  Value::List stages;
  Bytes reserved = 0;
  for (const StageEstimate& stage : estimate.stages) {
    reserved = std::max(reserved, stage.reserved_bytes);
    stages.push_back(stage_document(stage, options));
  }
  Value::List hooks;
  for (const AppliedHook& hook : estimate.hooks) {
    hooks.emplace_back(Value::Map{{"id", hook.id},
                                  {"version", hook.version},
                                  {"path", hook.path},
                                  {"module", hook.module.empty() ? Value() : hook.module},
                                  {"slots", Value::list_of(hook.slots)},
                                  {"fields", Value::list_of(hook.fields)}});
  }
  Value::List phases;
  for (const PhaseEstimate& phase : options.details.phases) {
    phases.emplace_back(Value::Map{
        {"name", phase.name},
        {"peak_bytes", phase.peak_bytes},
        {"cached_sequences", phase.cached_sequences ? *phase.cached_sequences : Value()}});
  }
  return Value::Map{
      {"schema", kSchema},
      {"job", estimate.job},
      {"parameters", estimate.parameters},
      {"trainable_parameters", estimate.trainable_parameters},
      {"active_parameters", estimate.active_parameters},
      {"peak_bytes", estimate.peak_bytes},
      {"peak_stage", estimate.peak_stage},
      {"reserved_bytes", reserved},
      {"required_bytes", estimate.required_bytes},
      {"required_range", Value::list_of(estimate.required_range)},
      {"verdict",
       estimate.verdict == Verdict::unknown ? Value() : verdicts[index_of(estimate.verdict)]},
      {"bound", bound == Bound::none ? Value() : bounds[index_of(bound)]},
      {"host_bytes", estimate.host_bytes},
      {"node_host_bytes", options.details.node.devices > 0 ? options.details.node.bytes : Value()},
      {"step_seconds", estimate.step_seconds ? *estimate.step_seconds : Value()},
      {"stages", stages},
      {"phases", phases},
      {"hooks", hooks},
      {"validation", estimate.validation},
      {"assumptions", Value::list_of(estimate.assumptions)},
      {"unmodelled", Value::list_of(estimate.unmodelled)},
      {"warnings", Value::list_of(estimate.warnings)}};
}

std::string to_json(const Estimate& estimate) { return to_json(run_document(estimate, {})); }

}  // namespace memest
