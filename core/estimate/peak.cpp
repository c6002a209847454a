#include "estimate/peak.hpp"

#include <map>
#include <memory_resource>

namespace memest {
namespace {

/// A meter that knows how many of each term are alive, and stops when the bytes reach `target`.
class Ledger {
 public:
  explicit Ledger(double target) : target_(target) {}

  void add(const Term& term, double copies) {
    copies_[&term] += copies;
    bytes_ += term.size * copies;
  }
  void take(const Term& term) {
    if (!reached()) add(term, 1);
  }
  void give(const Term& term) {
    if (!reached()) add(term, -1);
  }
  bool reached() const { return bytes_ >= target_; }
  const std::pmr::map<const Term*, double>& copies() const { return copies_; }

 private:
  double target_;
  double bytes_ = 0;
  std::pmr::monotonic_buffer_resource nodes_;
  std::pmr::map<const Term*, double> copies_{&nodes_};
};

/// Adds the terms that are alive as a moment starts; without one, those of the optimizer step.
void add_standing(const Block& block, int count, int chunk, const Moment* moment, Ledger& ledger) {
  for (const Term& term : block.terms) {
    int copies = 0;
    switch (term.life) {
      case Life::held: copies = 1; break;
      case Life::during_passes: copies = moment != nullptr ? 1 : 0; break;
      case Life::between_steps:
      case Life::update_temp: copies = moment == nullptr ? 1 : 0; break;
      case Life::gradient:
        copies = moment == nullptr || moment->has_gradients[chunk] != 0 ? 1 : 0;
        break;
      case Life::saved:
        copies = moment != nullptr && !term.dropped ? moment->live[chunk] : 0;
        break;
      default: break;
    }
    ledger.add(term, static_cast<double>(copies) * count);
  }
}

std::string block_name(const PlacedRun& run, int layer) {
  std::string name(run.block->key.role == Role::inputs ? "inputs" : kind_name(run.block->key));
  if (run.block->key.role == Role::layer) name = fmt::format("layer {}", layer);
  if (!run.module->is_decoder()) name += " of " + run.module->model().spec().module_name;
  return name;
}

/// Runs a moment's action until the ledger reaches its target, and says where that is.
PeakMoment run_to_peak(const Engine& engine, int stage, const Moment& moment, Ledger& ledger) {
  const auto [pass, chunk] = moment.action;
  PeakMoment peak{pass == Pass::forward ? "forward" : "backward", chunk, moment.micro_batch};
  LegPlanner planner;
  const std::span<const PlacedRun> runs = engine.runs(stage, chunk);
  for (const Leg& leg : pass == Pass::forward
                            ? planner.forward(runs)
                            : planner.backward(runs, engine.overlaps_passes(stage))) {
    if (ledger.reached()) break;
    int done = 0;
    for (; done < leg.count && !ledger.reached(); ++done)
      walk_step(leg, moment.has_gradients[chunk] == 0, ledger);
    if (!ledger.reached()) continue;
    const bool is_forward = leg.backward.run == nullptr;
    peak.block = is_forward ? block_name(*leg.forward.run, leg.forward.layer + done - 1)
                            : block_name(*leg.backward.run, leg.backward.layer - done + 1);
    if (is_forward && pass != Pass::forward) {
      peak.phase = "forward";
      peak.micro_batch += moment.live[chunk];
    }
  }
  if (peak.block == "output") peak.phase = "loss";
  return peak;
}

/// Adds what one model holds at its own peak.
PeakMoment find_peak(const Engine& engine, int stage, Ledger& ledger) {
  const StageCost& cost = engine.stages()[stage];
  Moment moment;
  highest(*cost.schedule, engine.chunk_bytes(stage), &moment);
  const Moment* when = cost.in_passes >= cost.in_update ? &moment : nullptr;
  add_standing(*cost.rank, 1, 0, when, ledger);
  for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
    for (const PlacedRun& run : engine.runs(stage, chunk)) {
      add_standing(*run.block, run.count, chunk, when, ledger);
    }
  }
  return when != nullptr ? run_to_peak(engine, stage, moment, ledger) : PeakMoment{"optimizer"};
}

/// A `Tensor` that does not own its names, and so is cheap to sort.
struct Alive {
  std::string_view name;
  Category category;
  std::string_view hook;
  Count count;
  Bytes bytes;

  auto key() const { return std::tie(name, category, hook); }
};

/// Sums those of one name, and puts the largest first.
std::vector<Tensor> tensors_by_name(std::vector<Alive> alive) {
  std::ranges::sort(alive, {}, &Alive::key);
  std::vector<Alive> sums;
  sums.reserve(alive.size());
  for (const Alive& each : alive) {
    if (sums.empty() || sums.back().key() != each.key()) {
      sums.push_back(each);
    } else {
      sums.back().count += each.count;
      sums.back().bytes += each.bytes;
    }
  }
  std::ranges::stable_sort(sums, std::greater(), &Alive::bytes);
  std::vector<Tensor> tensors;
  tensors.reserve(sums.size());
  for (const Alive& sum : sums) {
    tensors.push_back({std::string(sum.name), kCategoryNames[index_of(sum.category)],
                       std::string(sum.hook), sum.count, sum.bytes});
  }
  return tensors;
}

}  // namespace

Breakdown empty_breakdown() {
  Breakdown breakdown;
  for (const char* name : kCategoryNames) breakdown.emplace_back(name, 0);
  return breakdown;
}

void describe_peak(const Engine& engine, int stage, StageEstimate& result) {
  const StageCost& cost = engine.stages()[stage];
  Ledger ledger(cost.peak());
  // Of phases that are equally high, training is the last.
  const auto phase =
      std::ranges::max_element(cost.phases.rbegin(), cost.phases.rend(), {}, &Phase::peak);
  const Engine* runner = cost.phases.empty() ? &engine : phase->runner;
  if (!cost.phases.empty()) {
    for (const Term& term : phase->beside) ledger.add(term, term.life == Life::held ? 1 : 0);
  }
  if (runner != nullptr) result.peak = find_peak(*runner, stage, ledger);
  if (runner != &engine) result.peak = {phase->name};

  result.breakdown = empty_breakdown();
  std::vector<Alive> alive;
  for (const auto& [term, copies] : ledger.copies()) {
    const auto bytes = static_cast<Bytes>(term->size * copies);
    if (bytes == 0) continue;
    const std::string_view hook =
        term->source != nullptr ? term->source->plugin_id : std::string_view();
    alive.push_back({term->name, term->category, hook, static_cast<Count>(copies), bytes});
    result.breakdown[index_of(term->category)].second += bytes;
    (is_static(term->category) ? result.static_bytes : result.dynamic_bytes) += bytes;
  }
  result.tensors = tensors_by_name(std::move(alive));
}

}  // namespace memest
