// Megatron's parallel degrees, and its several ways to place layers on stages.

#include <cmath>
#include <numeric>

#include "job/placement.hpp"
#include "readers/megatron/megatron.hpp"
#include "runtimes/megatron/megatron.hpp"

namespace memest {
namespace {

/// Layers per virtual stage, in model order.
using Counts = std::vector<double>;

void read_parallel_degrees(const Section& flags, Spec& spec) {
  if (const Entry extends = flags["moe-tp-extend-ep"]) {
    const auto extended = [ep = spec.job().ep()](const Job& job) { return ep * job.tp(); };
    flags.set(Field::ep, extended(spec.job()), extends);
    follow_in_flags(spec, Field::ep, extended);
    flags.set(Field::etp, 1, extends);
    spec.notes.assumptions.emplace_back(
        "--moe-tp-extend-ep multiplies its ep by tp, and makes etp 1");
  }
  const Entry exchange = flags.find({"cp-comm-type", "context-parallel-algo"});
  const Value::List& per_layer = exchange.value.list();
  const std::string first = per_layer.empty() ? exchange.text("p2p") : per_layer.front().text();
  const bool is_known = find_choice(kCpAlgorithms, first).has_value();
  flags.set(Field::cp_algorithm, is_known ? first : "ring", exchange);
  // Also without cp, which an option or a search may raise.
  if (!is_known || std::ranges::count(per_layer, Value(first)) != std::ssize(per_layer)) {
    flags.unmodelled(exchange, "with cp, every layer is priced as " +
                                   to_text(spec.job().value(Field::cp_algorithm)));
  }
}

void read_global_batch(const Section& flags, Spec& spec) {
  const Entry ramp = flags["step-batch-size-schedule"];
  if (!ramp) {
    if (!flags.read(Field::global_batch, {"global-batch-size"}))
      spec.set_format_default(Field::micro_batches, 1, "the default of --global-batch-size");
    return;
  }
  // Pairs of threshold:size. The last size holds for the rest of the run.
  const std::vector<std::string> words = split(ramp.text(), " ,:");
  std::set<Count> sizes;
  for (std::size_t index = 1; index < words.size(); index += 2) {
    flags.set(Field::global_batch, words[index], ramp);
    sizes.insert(spec.job().global_batch());
  }
  flags.set(Field::global_batch, words.empty() ? "" : words.back(), ramp);
  const auto takes_each = [sizes, last = spec.job().global_batch()](const Job& job) {
    const Count step = job.micro_batch() * job.dp();
    return job.global_batch() != last || std::ranges::all_of(sizes, [&](Count size) {
             return size % step == 0 && can_interleave(job, size / step);
           });
  };
  spec.demands.push_back(
      {takes_each, "a size of --step-batch-size-schedule does not divide into micro-batches"});
}

/// The counts as [chunk][stage]. Null unless there is one for each chunk.
Value as_grid(const Job& job, Count chunks, const Counts& counts) {
  if (std::ssize(counts) != job.pp() * chunks) return {};
  Value::List rows;
  for (auto first = counts.begin(); first != counts.end(); first += job.pp()) {
    Value::List row(first, first + job.pp());
    if (job.is_v_shaped() && rows.size() == 1) std::ranges::reverse(row);
    rows.emplace_back(row);
  }
  return rows;
}

/// Where the rule gives null, the file's own grid stands, for the job to set aside with a note.
void follow_placement(Spec& spec, Field field, const Value& own, const Follower::Rule& rule,
                      const Entry& from) {
  // Only to check it. If it were stated, another pp would void it before the rule ran.
  Spec(spec).set(field, own, from.place());
  const auto placed = [=](const Job& job) {
    const Value grid = rule(job);
    return grid.is_null() ? own : grid;
  };
  spec.follow(field, placed, from.place());
}

/// The layout fixes the chunks, so another pp deals them out anew.
void follow_layout(Spec& spec, Field field, const Counts& counts, const Entry& layout) {
  const auto dealt = [=](const Job& job) { return as_grid(job, job.vpp(), counts); };
  follow_placement(spec, field, dealt(spec.job()), dealt, layout);
}

std::string marks_of_layout(const Entry& layout) {
  try {
    return expand_layout(layout.text());
  } catch (const InputError& error) {
    refuse("{}: {}; a layout is like Et*2|(tt|)*5t|tmL", layout.place(), error.what());
  }
}

/// A hybrid pattern as the layout that it stands for.
std::string marks_of_symbols(const std::string& symbols) {
  std::string marks = symbols.substr(0, symbols.find('/'));
  std::ranges::replace_if(
      marks, [](char symbol) { return symbol != '|'; }, 't');
  return "E" + marks + "L";
}

void read_layout(const Section& flags, Spec& spec, const Entry& layout, const std::string& marks) {
  const Job& job = spec.job();
  Counts layers(1);
  Counts mtp(1);
  for (const char mark : marks) {
    if (mark == 't') ++layers.back();
    if (mark == 'm') ++mtp.back();
    if (mark != '|') continue;
    layers.push_back(0);
    mtp.push_back(0);
  }
  if (!marks.starts_with('E') || !marks.ends_with('L'))
    refuse("{}: the layout needs E first and L last", layout.place());
  if (std::ssize(layers) % job.pp() != 0) {
    refuse("{}: the layout has {} chunks; it needs a multiple of pp ({})", layout.place(),
           layers.size(), job.pp());
  }
  flags.set(Field::vpp, std::ssize(layers) / job.pp(), layout);
  follow_in_flags(spec, Field::vpp, [chunks = std::ssize(layers)](const Job& changed) {
    if (changed.pp() == 1 && changed.level_of(Field::pp) >= level::first_option) return Value(1);
    return chunks % changed.pp() == 0 ? Value(chunks / changed.pp()) : Value();
  });
  follow_layout(spec, Field::layers_per_chunk, layers, layout);
  if (marks.find('m') != std::string::npos) follow_layout(spec, Field::mtp_per_chunk, mtp, layout);
}

Counts numbers_in(const Entry& entry) {
  Counts numbers;
  for (const std::string& word : split(entry.text(), " ,")) {
    numbers.push_back(Entry{Value(word), entry.place()}.number(0));
  }
  return numbers;
}

/// Flags that give some stages their layers. The embedding and the loss count where the job says.
struct UnevenSplit {
  Counts listed;
  std::optional<double> first;
  std::optional<double> last;

  Counts stages(const Job& job) const {
    if (!listed.empty()) return listed;
    const double others = job.number(Field::pp) - (first ? 1 : 0) - (last ? 1 : 0);
    const double left =
        static_cast<double>(spread_slots(job)) - first.value_or(0) - last.value_or(0);
    Counts counts(job.pp(), std::floor(left / std::max(others, 1.0)));
    counts.front() = first.value_or(counts.front());
    counts.back() = last.value_or(counts.back());
    return counts;
  }

  Counts chunks(const Job& job) const {
    Counts counts;
    const Counts by_stage = stages(job);
    for (Count chunk = 0; chunk < job.vpp(); ++chunk) {
      for (const double layers : by_stage)
        counts.push_back(std::floor(layers / job.number(Field::vpp)));
    }
    if (counts.size() > 1 && job.embedding_takes_slot()) --counts.front();
    if (counts.size() > 1 && job.output_takes_slot()) --counts.back();
    return counts;
  }

  /// Null unless it places exactly the job's layers.
  Value grid(const Job& job) const {
    if (job.pp() * job.vpp() > kMostLayers) return {};
    const Counts counts = chunks(job);
    const bool holds = std::ranges::min(counts) >= 0 &&
                       std::reduce(counts.begin(), counts.end()) == job.number(Field::layers);
    return holds ? as_grid(job, job.vpp(), counts) : Value();
  }
};

UnevenSplit read_uneven_split(const Section& flags, const Job& job) {
  const Entry listed = flags["num-layer-list"];
  const auto count = [&](const char* name) {
    return flags[name] ? std::optional(flags[name].number(0)) : std::nullopt;
  };
  UnevenSplit uneven{numbers_in(listed), count("decoder-first-pipeline-num-layers"),
                     count("decoder-last-pipeline-num-layers")};
  if (listed && std::ssize(uneven.listed) != job.pp())
    refuse("{}: needs one count for each of {} stages", listed.place(), job.pp());
  return uneven;
}

/// A pipeline that an option or a plan chose is exempt, since its paste brings a layout.
bool makes_equal_chunks(const Job& job) {
  if (job.pp() == 1 || has_placement(job) ||
      job.level_of(latest(job, {Field::pp, Field::vpp})) >= level::first_option) {
    return true;
  }
  return spread_slots(job) % (job.pp() * job.vpp() * std::max<Count>(job.chunk_size(), 1)) == 0;
}

/// MindSpeed pads a model with idle layers, so that it divides.
void drop_idle_layers(const Section& flags, const Job& job, Counts& chunks) {
  const Entry idle = flags["noop-layers"];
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
  if (!uneven) {
    spec.demands.push_back(
        {makes_equal_chunks,
         "the layers do not make equal chunks, which Megatron refuses without a layout"});
    return;
  }
  const UnevenSplit rule = read_uneven_split(flags, job);
  Counts chunks = rule.chunks(derived);
  flags.set(Field::vpp, derived.vpp(), uneven);
  if (flags["noop-layers"]) {
    drop_idle_layers(flags, job, chunks);
    return flags.set(Field::layers_per_chunk, as_grid(job, job.vpp(), chunks), uneven);
  }
  follow_placement(
      spec, Field::layers_per_chunk, as_grid(job, job.vpp(), chunks),
      [rule](const Job& changed) { return rule.grid(changed); }, uneven);
}

}  // namespace

void read_megatron_pipeline(const Section& flags, Spec& spec) {
  read_parallel_degrees(flags, spec);
  read_global_batch(flags, spec);
  if (const Entry defers = flags["defer-embedding-wgrad-compute"]) {
    const double limit = flags["wgrad-deferral-limit"].number(0);
    flags.set(Field::deferred_output_grads, limit > 0 ? limit : kMostMicroBatches, defers);
  }
  if (const Entry layout = flags["pipeline-model-parallel-layout"]) {
    read_layout(flags, spec, layout, marks_of_layout(layout));
  } else if (spec.layer_symbols.find('|') != std::string::npos) {
    read_layout(flags, spec, flags.find({"hybrid-layer-pattern", "hybrid-override-pattern"}),
                marks_of_symbols(spec.layer_symbols));
  } else if (spec.job().is_set(Field::layers)) {
    read_split(flags, spec);
  }
}

}  // namespace memest
