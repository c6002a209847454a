// What a report says beyond the public `Estimate`.

#include "estimate/summary.hpp"

namespace memest {
namespace {

std::vector<PhaseEstimate> phases_of(const Engine& engine) {
  std::vector<PhaseEstimate> phases;
  for (const Phase& phase : engine.stages().front().phases) {
    PhaseEstimate& summary = phases.emplace_back(PhaseEstimate{phase.name});
    for (const StageCost& stage : engine.stages())
      summary.peak_bytes =
          std::max(summary.peak_bytes, static_cast<Bytes>(stage.phases[phases.size() - 1].peak));
    if (summary.name == "rollout") summary.cached_sequences = engine.phases()->cached_sequences();
  }
  return phases;
}

Breakdown overheads_of(const Engine& engine, int stage) {
  const StageCost& cost = engine.stages()[stage];
  Breakdown parts;
  const auto add = [&](const std::string& name, double bytes) {
    if (bytes < 1) return;
    auto part = std::ranges::find(parts, name, &Breakdown::value_type::first);
    if (part == parts.end()) part = parts.emplace(part, name, 0);
    part->second += static_cast<Bytes>(bytes);
  };
  add("allocator's cache", cost.reserved - cost.graph_pool - cost.peak());
  add("CUDA graphs' pool", cost.graph_pool);
  const auto add_outside = [&](const Block& block, int count) {
    for (const Term& term : block.terms) {
      if (term.life == Life::outside_pool) add(term.name, count * term.size);
    }
  };
  add_outside(*cost.rank, 1);
  for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
    for (const PlacedRun& run : engine.runs(stage, chunk)) add_outside(*run.block, run.count);
  }
  add("context", engine.overhead().context.likely);
  add("communicators", engine.overhead().communicators.likely);
  return parts;
}

/// A stage's ranks are neighbours, so a node holds ranks of one stage, or of several in a row.
HostLoad host_bytes_of_node(const Engine& engine) {
  const Job& job = engine.job();
  const Count on_node = std::min(
      job.devices(), static_cast<Count>(std::ceil(engine.model().device().speeds.node.devices)));
  const Count per_stage = job.devices() / job.pp();
  double most = 0;
  for (Count stage = 0; stage < job.pp(); ++stage) {
    // The node of the stage's first rank, and the next one, which may lie inside the stage.
    for (const Count node : {stage * per_stage / on_node, stage * per_stage / on_node + 1}) {
      const Count end = std::min((node + 1) * on_node, job.devices());
      double bytes = 0;
      for (Count rank = node * on_node; rank < end;) {
        const Count next = std::min(end, (rank / per_stage + 1) * per_stage);
        bytes += static_cast<double>(next - rank) * engine.stages()[rank / per_stage].on_host;
        rank = next;
      }
      most = std::max(most, bytes);
    }
  }
  return {static_cast<Bytes>(std::min(most, kLargestSize)), on_node};
}

}  // namespace

Details details_of(const Engine& engine) {
  Details details{phases_of(engine), {}, host_bytes_of_node(engine)};
  for (int stage = 0; stage < engine.job().pp(); ++stage)
    details.overheads.push_back(overheads_of(engine, stage));
  return details;
}

}  // namespace memest
