// Megatron's parallel degrees, and its several ways to place layers on stages.

#include <cmath>

#include "job/placement.hpp"
#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

/// Layers per virtual stage, in model order.
using Counts = std::vector<double>;

void read_parallel_degrees(const Section& flags, Spec& spec) {
  if (const Entry extends = flags["moe-tp-extend-ep"]) {
    flags.set(Field::ep, spec.job().ep() * spec.job().tp(), extends);
    flags.set(Field::etp, 1, extends);
    spec.notes.assumptions.push_back(
        fmt::format("--moe-tp-extend-ep makes ep {} and etp 1", spec.job().ep()));
  }
  const Entry exchange = flags.find({"cp-comm-type", "context-parallel-algo"});
  const Value::List& per_layer = exchange.value.list();
  const std::string first = per_layer.empty() ? exchange.text("p2p") : per_layer.front().text();
  const bool is_known = find_choice(kCpAlgorithms, first).has_value();
  flags.set(Field::cp_algorithm, is_known ? first : "ring", exchange);
  if (spec.job().cp() > 1 &&
      (!is_known || std::ranges::count(per_layer, Value(first)) != std::ssize(per_layer))) {
    flags.unmodelled(exchange,
                     "every layer is priced as " + to_text(spec.job().value(Field::cp_algorithm)));
  }

  const Entry ramp = flags["step-batch-size-schedule"];
  if (ramp) {
    // Pairs of threshold:size. The last size holds for the rest of the run.
    const std::vector<std::string> words = split(ramp.text(), " ,:");
    flags.set(Field::global_batch, words.empty() ? "" : words.back(), ramp);
  } else if (!flags.read(Field::global_batch, {"global-batch-size"})) {
    spec.set_format_default(Field::micro_batches, 1, "the default of --global-batch-size");
  }
}

void state_counts(const Section& flags, const Job& job, Field field, const Counts& counts,
                  const Entry& from) {
  Value::List rows;
  for (auto first = counts.begin(); first != counts.end(); first += job.pp()) {
    Value::List row(first, first + job.pp());
    if (job.is_v_shaped() && rows.size() == 1) std::ranges::reverse(row);
    rows.emplace_back(row);
  }
  flags.set(field, rows, from);
}

void read_layout(const Section& flags, const Job& job, const Entry& layout) {
  std::string marks;
  try {
    marks = expand_layout(layout.text());
  } catch (const InputError& error) {
    refuse("{}: {}; a layout is like Et*2|(tt|)*5t|tmL", layout.place(), error.what());
  }
  Counts layers(1);
  Counts mtp(1);
  for (const char mark : marks) {
    if (mark == 't') ++layers.back();
    if (mark == 'm') ++mtp.back();
    if (mark != '|') continue;
    layers.push_back(0);
    mtp.push_back(0);
  }
  if (std::ssize(layers) % job.pp() != 0 || !marks.starts_with('E') || !marks.ends_with('L')) {
    refuse("{}: the layout has {} chunks; it needs a multiple of pp ({}), with E first and L last",
           layout.place(), layers.size(), job.pp());
  }
  flags.set(Field::vpp, std::ssize(layers) / job.pp(), layout);
  state_counts(flags, job, Field::layers_per_chunk, layers, layout);
  if (marks.find('m') != std::string::npos)
    state_counts(flags, job, Field::mtp_per_chunk, mtp, layout);
}

Counts numbers_in(const Entry& entry) {
  Counts numbers;
  for (const std::string& word : split(entry.text(), " ,")) {
    numbers.push_back(Entry{Value(word), entry.place()}.number(0));
  }
  return numbers;
}

/// Layers per stage, with the embedding and the loss counted where the flags say so.
Counts slots_per_stage(const Section& flags, const Job& job, double slots) {
  if (const Entry listed = flags["num-layer-list"]) {
    Counts stages = numbers_in(listed);
    if (std::ssize(stages) != job.pp())
      refuse("{}: needs one count for each of {} stages", listed.place(), job.pp());
    return stages;
  }
  const Entry first = flags["decoder-first-pipeline-num-layers"];
  const Entry last = flags["decoder-last-pipeline-num-layers"];
  const double others = job.number(Field::pp) - (first ? 1 : 0) - (last ? 1 : 0);
  Counts stages(job.pp(),
                std::floor((slots - first.number(0) - last.number(0)) / std::max(others, 1.0)));
  stages.front() = first.number(stages.front());
  stages.back() = last.number(stages.back());
  return stages;
}

/// MindSpeed pads a model with idle layers, so that it divides.
void drop_idle_layers(const Section& flags, const Job& job, Counts& chunks) {
  const Entry idle = flags["noop-layers"];
  if (!idle) return;
  const Counts numbers = numbers_in(idle);
  const std::set<double> ids(numbers.begin(), numbers.end());
  double first = 0;
  for (double& count : chunks) {
    const auto begin = ids.lower_bound(first);
    first += std::max(count, 0.0);
    count -= static_cast<double>(std::distance(begin, ids.lower_bound(first)));
  }
  flags.set(Field::layers, job.number(Field::layers) - static_cast<double>(ids.size()), idle);
}

/// An even split is stated as its rule, so that it holds for another pp too.
void read_split(const Section& flags, Spec& spec) {
  const Job& job = spec.job();
  flags.read(Field::embedding_takes_slot, {"account-for-embedding-in-pipeline-split"});
  flags.read(Field::output_takes_slot, {"account-for-loss-in-pipeline-split"});
  if (!flags.read(Field::chunk_size, {"num-layers-per-virtual-pipeline-stage"})) {
    flags.read(Field::vpp, {"num-virtual-stages-per-pipeline-rank"});
  }
  Job derived = job;
  derive(derived);
  const Count cells = job.pp() * derived.vpp();
  if (cells > kMostLayers) return;
  const Entry uneven = flags.find({"num-layer-list", "decoder-first-pipeline-num-layers",
                                   "decoder-last-pipeline-num-layers", "noop-layers"});
  const Count slots = spread_slots(derived);
  if (!uneven) {
    if (slots % (cells * std::max<Count>(derived.chunk_size(), 1)) == 0 || job.pp() == 1) return;
    spec.notes.warnings.push_back(
        fmt::format("{}: {} layers do not make equal chunks on {} stages, which Megatron refuses",
                    flags["pipeline-model-parallel-size"].place(), slots, job.pp()));
    return;
  }
  const Counts stages = slots_per_stage(flags, job, static_cast<double>(slots));
  Counts chunks;
  for (Count chunk = 0; chunk < derived.vpp(); ++chunk) {
    for (const double layers : stages)
      chunks.push_back(std::floor(layers / derived.number(Field::vpp)));
  }
  if (cells > 1 && job.embedding_takes_slot()) --chunks.front();
  if (cells > 1 && job.output_takes_slot()) --chunks.back();
  flags.set(Field::vpp, derived.vpp(), uneven);
  drop_idle_layers(flags, job, chunks);
  state_counts(flags, job, Field::layers_per_chunk, chunks, uneven);
}

}  // namespace

void read_megatron_pipeline(const Section& flags, Spec& spec) {
  read_parallel_degrees(flags, spec);
  if (const Entry defers = flags["defer-embedding-wgrad-compute"]) {
    const double limit = flags["wgrad-deferral-limit"].number(0);
    flags.set(Field::deferred_output_grads, limit > 0 ? limit : kMostMicroBatches, defers);
  }
  if (const Entry layout = flags["pipeline-model-parallel-layout"]) {
    read_layout(flags, spec.job(), layout);
  } else if (spec.job().is_set(Field::layers)) {
    read_split(flags, spec);
  }
}

}  // namespace memest
