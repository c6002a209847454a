#include "estimate/graph_pool.hpp"

#include "estimate/engine.hpp"

namespace memest {
namespace {

/// The most that the terms which `chosen` picks hold in any pass, above what stands throughout.
template <class Chosen>
double highest_of(const Engine& engine, int stage, Chosen chosen) {
  std::vector<ChunkBytes> chunks;
  std::vector<Term> terms;
  std::vector<std::pair<Profile, int>> backwards;
  for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
    Profile forward;
    backwards.clear();
    for (const PlacedRun& run : engine.runs(stage, chunk)) {
      terms.clear();
      std::ranges::copy_if(run.block->terms, std::back_inserter(terms), chosen);
      Profile block;
      walk_forward(terms, block);
      forward.append(block, run.count);
      walk_backward(terms, false, backwards.emplace_back(Profile{}, run.count).first);
    }
    Profile backward;
    for (auto run = backwards.rbegin(); run != backwards.rend(); ++run)
      backward.append(run->first, run->second);
    chunks.push_back({forward.net, 0, forward.peak, backward.peak, backward.peak});
  }
  return highest(*engine.stages()[stage].schedule, chunks, nullptr);
}

bool has_graphed_terms(const Engine& engine, int stage) {
  for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
    for (const PlacedRun& run : engine.runs(stage, chunk)) {
      if (std::ranges::any_of(run.block->terms, &Term::graphed)) return true;
    }
  }
  return false;
}

}  // namespace

double graph_pool_of(const Engine& engine, int stage) {
  const Bits graphs = engine.job().cuda_graphs();
  if (graphs == 0) return 0;
  const StageCost& cost = engine.stages()[stage];
  const auto with_rest = [&](double in_passes) {
    return std::max(cost.standing + in_passes, cost.in_update);
  };
  if ((graphs & graph::full_iteration) != 0)
    return cost.in_passes - cost.standing + with_rest(0) - cost.own_peak();
  if (!has_graphed_terms(engine, stage)) return 0;
  const double pool = highest_of(engine, stage, [](const Term& term) { return term.graphed; });
  const double rest = highest_of(engine, stage, [](const Term& term) { return !term.graphed; });
  const double together = highest_of(engine, stage, [](const Term& /*term*/) { return true; });
  return std::max(0.0, pool + with_rest(rest) - with_rest(together));
}

}  // namespace memest
