#include "plan/floor.hpp"

namespace memest {
namespace {

/// A formula for one mode of recompute need not have run in the probe.
Bits scoped_doubts(const Bindings& bindings) {
  Bits doubts = 0;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    for (const Binding& binding : bindings[static_cast<Slot>(slot)]) {
      if (binding.scope.recompute && !binding.is_bundled) doubts |= doubt_of(binding.slot);
    }
  }
  return doubts;
}

bool has_own_formulas_only(const Bindings& bindings) {
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    for (const Binding& binding : bindings[static_cast<Slot>(slot)]) {
      if (!binding.is_builtin && !binding.is_bundled) return false;
    }
  }
  return true;
}

/// Whether a stage has this block's weights depends on what else it holds.
bool may_share_weights(const PricedBlock& block, const Job& job) {
  return block.key.role == Role::output && job.tie_embeddings();
}

double lasting_bytes(const PricedBlock& block, const Job& job) {
  const bool has_gradients = job.runtime().data().gradient_preallocation == Preallocation::always;
  double bytes = 0;
  for (const Term& term : block.terms) {
    if (term.life == Life::held && is_static(term.category) &&
        (has_gradients || term.category != Category::gradients))
      bytes += term.size;
  }
  return bytes;
}

}  // namespace

double least_need(double live, const Overhead& overhead, const Budget& budget) {
  return budget.need(
      Spread::of(std::plus(), overhead.reserved(std::floor(live), {}), overhead.outside_pool()));
}

Floor floor_of(Engine& engine, const Budget& budget) {
  if (engine.decoder().hooks_read_strategy()) return {};
  engine.price_blocks();
  const Job& job = engine.job();
  const Bits common = scoped_doubts(engine.model().bindings());
  std::vector<std::pair<const PricedBlock*, double>> counts;
  for (const PlacedRun& run : engine.all_runs()) {
    const BlockKey& key = run.block->key;
    if (!key.in_decoder || key.role == Role::inputs || (key.role == Role::embedding && key.mtp))
      continue;
    if (counts.empty() || counts.back().first != run.block) counts.emplace_back(run.block, 0);
    counts.back().second += run.count;
  }
  Floor floor{.grows_with_batch = has_own_formulas_only(engine.model().bindings()) &&
                                  engine.phases() == nullptr && engine.earlier_modules().empty()};
  double once = 0;
  for (const auto& [block, count] : counts) {
    Bits doubts = common | block->doubts;
    floor.grows_with_batch = floor.grows_with_batch && doubts == 0;
    if (may_share_weights(*block, job)) doubts |= doubt::parameters | doubt::state;
    // Recompute leaves less to offload, and may so save time.
    if (block->offloaded > 0) doubts |= doubt::activations;
    const BlockTime time = doubts == 0 ? block->time
                                       : time_of(*block, job_of(block->key, job),
                                                 engine.model().device().speeds, doubts);
    floor.passes += count * (time.forward + time.backward);
    once += count * time.once;
    if ((doubts & doubt::state) == 0) floor.bytes += count * lasting_bytes(*block, job);
  }
  const double stages = job.number(Field::pp);
  floor.busy = (job.number(Field::micro_batches) * seq_chunks(job) * floor.passes + once) / stages;
  floor.bytes = least_need(floor.bytes / stages, overhead_of(engine.model(), job), budget);
  return floor;
}

}  // namespace memest
