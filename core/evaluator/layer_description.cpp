// The input of HyperParallel's pipeline balancer: whole MiB per layer, for one micro-batch.

#include "estimate/summary.hpp"
#include "evaluator/session.hpp"

namespace memest {
namespace {

struct LayerGroup {
  Role role;
  const Module* module;
  Count layers;
  double milliseconds;  // forward
  double parameter;
  std::array<double, 3> activation;             // by recompute mode
  std::array<double, 3> backward_milliseconds;  // the same
};

/// Rounded up, since the balancer treats these as a budget.
double in_mib(Bytes bytes) { return std::ceil(static_cast<double>(bytes) / kMiB); }

LayerGroup describe(const PlacedRun& run) {
  PlacedRun alone = run;
  alone.position[index_of(Where::micro_factor)] = 1;
  LayerGroup description{
      run.block->key.role, run.module, run.count, 1000 * run.block->time.forward, 0, {}, {}};
  for (const Recompute mode : {Recompute::none, Recompute::selective, Recompute::full}) {
    const PricedBlock& block = run.module->price_as(alone, mode);
    const LayerEstimate layer = describe_block(block, alone);
    const bool is_body = description.role == Role::layer;
    const Bytes fixed = is_body ? layer.buffer_bytes : layer.dynamic_bytes + layer.working_bytes;
    description.parameter = std::max(description.parameter, in_mib(layer.static_bytes + fixed));
    description.backward_milliseconds[index_of(mode)] = 1000 * block.time.backward;
    if (is_body)
      description.activation[index_of(mode)] = in_mib(layer.dynamic_bytes - layer.buffer_bytes);
  }
  return description;
}

/// Format 1 has the three modes side by side, and only a forward time.
Value::Map figures_by_key(const LayerGroup& group) {
  Value::Map figures = {{"time", group.milliseconds}, {"memory_parameter", group.parameter}};
  if (group.role != Role::layer) return figures;
  figures.insert(figures.end(), {{"memory_activation", group.activation[0]},
                                 {"memory_select_rec", group.activation[1]},
                                 {"memory_recompute", group.activation[2]}});
  return figures;
}

/// Format 2 maps each figure by the balancer's options.
Value::Map figures_by_option(const LayerGroup& group) {
  const auto by_option = [](const std::array<double, 3>& figure) {
    return Value::Map{{"NONE", figure[index_of(Recompute::none)]},
                      {"FULL", figure[index_of(Recompute::full)]}};
  };
  const double forward = group.milliseconds;
  return {{"options", Value::List{"NONE", "FULL"}},
          {"memory_parameter", group.parameter},
          {"memory_activation", by_option(group.activation)},
          {"forward_time", by_option({forward, forward, forward})},
          {"backward_time", by_option(group.backward_milliseconds)}};
}

}  // namespace

Value describe_layers(Engine& engine, int format) {
  std::vector<LayerGroup> groups;
  double mtp_embedding = 0;
  for (const Cell& cell : engine.cells()) {
    for (const PlacedRun& run : engine.runs(cell.stage, cell.chunk)) {
      if (run.block->key.role == Role::inputs) continue;
      const LayerGroup next = describe(run);
      // The balancer keeps groups in order, so only neighbours merge.
      if (next.role == Role::embedding && run.block->key.mtp) {
        mtp_embedding = next.parameter;
      } else if (next.role != Role::layer && !groups.empty() &&
                 (next.role != Role::output || !next.module->is_decoder())) {
        // The balancer knows one head and one tail, so the ends of other modules join the head.
        groups.front().parameter += next.parameter;
      } else if (!groups.empty() && groups.back().role == next.role &&
                 groups.back().module == next.module && groups.back().parameter == next.parameter &&
                 groups.back().activation == next.activation &&
                 groups.back().milliseconds == next.milliseconds) {
        groups.back().layers += next.layers;
      } else {
        groups.push_back(next);
      }
    }
  }
  groups.back().parameter += mtp_embedding;

  const Job& job = engine.job();
  const std::string model = label_of(job).empty() ? "model" : label_of(job);
  Value::List entries;
  int bodies = 0;
  for (const LayerGroup& group : groups) {
    const char* end_type = group.role == Role::embedding ? "HEAD" : "TAIL";
    const bool is_body = group.role == Role::layer;
    Value::Map entry = {
        {"name", is_body ? fmt::format("BODY_{}", bodies++) : end_type},
        {"type", is_body ? "BODY" : end_type},
        {"model_name",
         group.module->is_decoder() ? model : group.module->model().spec().module_name},
        {"nb_layer", group.layers}};
    std::ranges::copy(format == 1 ? figures_by_key(group) : figures_by_option(group),
                      std::back_inserter(entry));
    entries.emplace_back(std::move(entry));
  }
  return Value::Map{
      {format == 1 ? "layers_description" : "layers_description_new", std::move(entries)}};
}

}  // namespace memest
