#include "readers/mindspore/common.hpp"

#include "job/placement.hpp"

namespace memest {
namespace {

/// The operations that each layer recomputes selectively, in model order.
std::vector<Bits> ops_by_layer(Job job, const std::vector<Cell>& cells,
                               const std::vector<SelectiveRule>& rules) {
  std::vector<Bits> ops(job.layers() + job.mtp_layers());
  for (const SelectiveRule& rule : rules) {
    // Placing the rule's counts as full ones deals and clips them by the same law.
    std::vector<Cell> chosen;
    try {
      job.assign(Field::full_recompute, rule.counts, job.level_of(Field::pp));
      if (const Check problem = place_layers(job, chosen)) refuse("{}", problem->message);
    } catch (const InputError& error) {
      refuse("{}: as counts of layers: {}", rule.from.place(), error.what());
    }
    std::size_t first = 0;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      for (int layer = cells[index].full; layer < chosen[index].full; ++layer)
        ops[first + layer] |= rule.ops;
      first += cells[index].size();
    }
  }
  return ops;
}

void state_layer_ops(Spec& spec, const Job& job, std::vector<Cell> cells,
                     const std::vector<Bits>& ops, const std::string& place) {
  const Bits most = *std::ranges::max_element(ops);
  if (most == 0) return;
  spec.set(Field::recompute_ops, display_value(Field::recompute_ops, most), place);
  if (std::ranges::all_of(ops, [&](Bits layer) { return layer == 0 || layer == most; })) {
    auto first = ops.begin();
    for (Cell& cell : cells) {
      cell.selective = static_cast<int>(std::count(first, first + cell.size(), most));
      first += cell.size();
    }
    return spec.set(Field::selective_recompute, to_grid(job, cells, &Cell::selective), place);
  }
  Value::List ranges;
  for (std::size_t first = 0, end = 0; first < ops.size(); first = end) {
    while (end < ops.size() && ops[end] == ops[first]) ++end;
    if (ops[first] == 0) continue;
    ranges.emplace_back(Value::Map{{"first", first},
                                   {"count", end - first},
                                   {"mode", "selective"},
                                   {"ops", display_value(Field::recompute_ops, ops[first])}});
  }
  spec.set(Field::recompute_ranges, ranges, place);
}

}  // namespace

void read_dtypes(const Section& section, const Entry& weights, const Entry& compute) {
  const double weight_bytes = weights.dtype_bytes(4);
  const double compute_bytes = compute.dtype_bytes(2);
  const char* precision = compute_bytes == 4 ? "fp32" : "amp_bf16";
  section.set(Field::precision, weight_bytes == 4 ? precision : "bf16", weights);
  section.set(Field::compute_bytes, compute_bytes, compute);
  section.set(Field::moment_bytes, 4, weights);
}

void read_parallel_optimizer(const Section& section, const Entry& enabled, bool by_default,
                             const Entry& shard_size, const Entry& shards_gradients) {
  const bool shards = enabled.flag(by_default);
  section.set(Field::sharding, shards ? "zero3" : "none", enabled);
  section.set(Field::shard_gradients, shards && shards_gradients.flag(false),
              enabled ? enabled : shards_gradients);
  if (shards && shard_size.number(0) > 0)
    section.set(Field::shard_size, shard_size.value, shard_size);
}

void state_recompute(Spec& spec, const Entry& full, const std::vector<SelectiveRule>& rules) {
  const std::optional<bool> every_layer = to_flag(full.value);
  const bool has_counts = full && (!every_layer || (to_number(full.value) == 1));
  if (!full && rules.empty()) return spec.imply(Field::recompute, "none", full.place());
  spec.set(Field::recompute, !has_counts && every_layer.value_or(false) ? "full" : "none",
           full.place());
  if (has_counts) spec.set(Field::full_recompute, full.value, full.place());
  if (rules.empty() || spec.job().recompute() == Recompute::full) return;

  const std::string place = rules.front().from.place();
  Bits all_ops = 0;
  for (const SelectiveRule& rule : rules) all_ops |= rule.ops;
  if (std::ranges::all_of(rules, [](const SelectiveRule& rule) {
        return !to_number(rule.counts) && to_flag(rule.counts) == true;
      })) {
    spec.set(Field::recompute, "selective", place);
    return spec.set(Field::recompute_ops, display_value(Field::recompute_ops, all_ops), place);
  }
  Job job = spec.job();
  std::vector<Cell> cells;
  if (!job.is_set(Field::layers) || derive(job) || place_layers(job, cells)) {
    spec.notes.unmodelled.push_back(rules.front().from.key +
                                    ": the file's own placement is not valid");
    return;
  }
  state_layer_ops(spec, job, cells, ops_by_layer(job, cells, rules), place);
}

}  // namespace memest
