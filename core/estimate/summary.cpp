#include "estimate/summary.hpp"

#include "estimate/peak.hpp"

namespace memest {
namespace {

Bytes whole(double bytes) { return static_cast<Bytes>(bytes); }

double local_parameters(const Block& block, std::optional<Split> split = {}) {
  double count = 0;
  for (const Parameter& parameter : block.parameters) {
    if (!split || parameter.split == split) count += parameter.local;
  }
  return count;
}

std::string reported_kind(const Module& module, const BlockKey& key) {
  if (key.measured != 0) return module.job().census().map()[key.measured - 1].first;
  if (key.role == Role::layer && key.mtp && key.kind->name.empty()) return "mtp";
  return std::string(kind_name(key));
}

void total_parameters(const Engine& engine, Estimate& estimate) {
  const Job& job = engine.job();
  double total = 0;
  double trainable = 0;
  double active = 0;
  for (const Cell& cell : engine.cells()) {
    for (const PlacedRun& run : engine.runs(cell.stage, cell.chunk)) {
      for (const Parameter& parameter : run.block->parameters) {
        const double count = parameter.count * run.count;
        total += count;
        trainable += parameter.trainable || parameter.lacks_gradient ? count : 0;
        const Job& own = run.block->key.kind != nullptr ? *run.block->key.kind->job : job;
        active += parameter.is_routed() && own.has_experts()
                      ? std::round(count / own.number(Field::experts) * own.number(Field::top_k))
                      : count;
      }
    }
  }
  if (total >= kLargestSize)
    refuse("the parameter count overflows the limit of 2^53; check the sizes");
  if (job.lora_rank() > 0 && trainable == 0) {
    engine.model().raise({Field::lora_targets, "",
                          "lora_targets names no matrix that takes an adapter; try all_linear, or "
                          "experts for the routed experts"});
  }
  estimate.parameters = whole(total);
  estimate.trainable_parameters = whole(trainable);
  estimate.active_parameters = whole(active);
}

ChunkEstimate describe_chunk(const Engine& engine, int stage, int chunk, StageEstimate& result) {
  const Cell& cell = engine.cells()[engine.cell_index(stage, chunk)];
  ChunkEstimate summary{.layers = cell.layers,
                        .mtp_layers = cell.mtp_layers,
                        .in_flight = engine.stages()[stage].schedule->chunk_in_flight[chunk],
                        .saved_bytes = whole(engine.chunk_bytes(stage)[chunk].saved)};
  for (const PlacedRun& run : engine.runs(stage, chunk)) {
    if (run.block->key.role == Role::inputs) continue;
    LayerEstimate layer = describe_block(*run.block, run);
    result.parameters += layer.parameters * run.count;
    const int counted = run.module->is_decoder() ? run.count : 0;
    if (layer.type == LayerType::full_recompute) summary.full_recompute += counted;
    if (layer.type == LayerType::selective_recompute) summary.selective_recompute += counted;
    for (int done = 0; done < run.count; ++done, ++layer.layer) result.layer_log.push_back(layer);
  }
  return summary;
}

StageEstimate describe_stage(const Engine& engine, int stage) {
  const StageCost& cost = engine.stages()[stage];
  StageEstimate result;
  result.stage = stage;
  result.in_flight = cost.schedule->in_flight;
  result.peak_bytes = whole(cost.peak());
  result.resident_bytes = whole(cost.resident);
  result.reserved_bytes = whole(cost.reserved);
  result.required_bytes = whole(cost.required.likely);
  result.required_range = {whole(cost.required.low), whole(cost.required.high)};
  result.host_bytes = whole(cost.on_host);
  for (int index = 0; index < engine.job().vpp(); ++index) {
    const ChunkEstimate chunk = describe_chunk(engine, stage, index, result);
    result.chunks.push_back(chunk);
    result.layers += chunk.layers;
    result.mtp_layers += chunk.mtp_layers;
    result.full_recompute += chunk.full_recompute;
    result.selective_recompute += chunk.selective_recompute;
    result.saved_bytes += chunk.saved_bytes;
  }
  describe_peak(engine, stage, result);
  return result;
}

void add_applied_hooks(const Module& module, std::vector<AppliedHook>& applied) {
  const std::vector<Hook>& hooks = module.model().hooks();
  for (std::size_t index = 0; index < hooks.size(); ++index) {
    const Hook& hook = hooks[index];
    AppliedHook& entry = applied.emplace_back(
        AppliedHook{hook.id, hook.version, hook.path, module.model().spec().module_name});
    for (const Binding& binding : hook.bindings) add_once(entry.slots, binding.target);
    for (const Field field : all_fields()) {
      if (module.hook_changes()[index][index_of(field)])
        entry.fields.emplace_back(info(field).name);
    }
  }
}

/// A plugin whose part the job uses is listed too, with the slots that the part fills.
void add_part_plugins(const Module& module, std::vector<AppliedHook>& applied) {
  const std::string& name = module.model().spec().module_name;
  for (const LayerKind* kind : module.pattern().kinds()) {
    for (const DescribedPart& described : kind->parts) {
      const NamedPart& part = *described.entry;
      if (part.plugin_path.empty()) continue;
      auto entry = std::ranges::find_if(applied, [&](const AppliedHook& hook) {
        return hook.path == part.plugin_path && hook.module == name;
      });
      if (entry == applied.end())
        entry =
            applied.insert(entry, {part.origin, described.part->version, part.plugin_path, name});
      for (const char* slot : {"part.params@", "part.activations@"})
        add_once(entry->slots, slot + part.name);
    }
  }
}

void judge(const Job& job, Estimate& estimate) {
  for (const StageEstimate& stage : estimate.stages) {
    if (stage.peak_bytes > estimate.peak_bytes) estimate.peak_stage = stage.stage;
    if (stage.required_bytes > estimate.required_bytes) estimate.required_stage = stage.stage;
    estimate.peak_bytes = std::max(estimate.peak_bytes, stage.peak_bytes);
    estimate.required_bytes = std::max(estimate.required_bytes, stage.required_bytes);
    estimate.host_bytes = std::max(estimate.host_bytes, stage.host_bytes);
    for (const std::size_t end : {0, 1}) {
      estimate.required_range[end] =
          std::max(estimate.required_range[end], stage.required_range[end]);
    }
  }
  if (!job.is_set(Field::capacity)) return;
  const Bytes capacity = whole(job.capacity());
  estimate.capacity = capacity;
  estimate.verdict = estimate.required_range[0] <= capacity ? Verdict::tight : Verdict::exceeds;
  if (estimate.required_range[1] <= capacity) estimate.verdict = Verdict::fits;
}

}  // namespace

LayerEstimate describe_block(const PricedBlock& block, const PlacedRun& run) {
  LayerEstimate layer{.type = layer_type_of(block.key).value_or(LayerType::output),
                      .kind = reported_kind(*run.module, block.key),
                      .module = run.module->model().spec().module_name,
                      .chunk = run.position[index_of(Where::chunk)],
                      .layer = run.position[index_of(Where::layer)],
                      .in_flight = run.position[index_of(Where::micro_factor)],
                      .parameters = whole(local_parameters(block)),
                      .routed_parameters = whole(local_parameters(block, Split::routed)),
                      .shared_parameters = whole(local_parameters(block, Split::shared)),
                      .saved_bytes = whole(block.saved),
                      .working_bytes = whole(block.backward.peak),
                      .flops = block.time.flops,
                      .breakdown = empty_breakdown()};
  for (const Term& term : block.terms) {
    const bool is_buffer =
        term.category == Category::all_gather || term.category == Category::all_to_all;
    Bytes bytes = 0;
    if (term.life == Life::saved && !term.dropped) {
      bytes = whole(term.size) * layer.in_flight;
    } else if (term.life == Life::held || term.life == Life::gradient ||
               term.life == Life::during_passes ||
               (is_buffer && term.life == Life::backward_buffer)) {
      bytes = whole(term.size);
      if (is_buffer || (term.life == Life::held && !is_static(term.category)))
        layer.buffer_bytes += bytes;
    }
    layer.breakdown[index_of(term.category)].second += bytes;
    (is_static(term.category) ? layer.static_bytes : layer.dynamic_bytes) += bytes;
  }
  return layer;
}

Estimate summarize(const Engine& engine) {
  Estimate estimate;
  Notes notes = gather_notes(engine);
  estimate.job = job_document(engine, notes.unmodelled);
  total_parameters(engine, estimate);
  for (int stage = 0; stage < engine.job().pp(); ++stage) {
    estimate.stages.push_back(describe_stage(engine, stage));
  }
  judge(engine.job(), estimate);
  if (engine.job().is_set(Field::device)) estimate.step_seconds = engine.step_seconds();
  for (const Module& module : engine.earlier_modules()) add_applied_hooks(module, estimate.hooks);
  add_applied_hooks(engine.decoder(), estimate.hooks);
  for (const Module& module : engine.earlier_modules()) add_part_plugins(module, estimate.hooks);
  add_part_plugins(engine.decoder(), estimate.hooks);
  estimate.validation = validation_of(engine);
  estimate.assumptions = std::move(notes.assumptions);
  estimate.unmodelled = std::move(notes.unmodelled);
  estimate.warnings = std::move(notes.warnings);
  return estimate;
}

}  // namespace memest
