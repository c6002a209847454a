#include "runtimes/runtime.hpp"

namespace memest {
namespace {

const char* missing_feature(const Runtime& runtime, const Job& job) {
  static constexpr std::array<std::pair<Field, const char*>, 4> refusals = {
      {{Field::tp, "the framework has no tensor parallelism"},
       {Field::pp, "the framework has no pipeline"},
       {Field::cp, "the framework has no context parallelism"},
       {Field::ep, "the framework has no expert parallelism"}}};
  for (const auto& [degree, refusal] : refusals) {
    if (job.number(degree) > 1 && !runtime.has_degree(degree)) return refusal;
  }
  if (runtime.has_mode(job.recompute())) return nullptr;
  return job.recompute() == Recompute::selective ? "the framework has no selective recompute"
                                                 : "the framework lacks this mode of recompute";
}

/// Writes the keys of a runtime's `paste` as YAML, with the plan's values.
void write_keys(const Value& keys, const Job& job, const std::string& indent, Paste& paste) {
  for (const auto& [key, inner] : keys.map()) {
    if (inner.is_map()) {
      paste.text += indent + to_text(key) + ":\n";
      write_keys(inner, job, indent + "  ", paste);
      continue;
    }
    const Value& name = inner.is_list() ? inner.list().front() : inner;
    const Field field = find_field(name.text()).value_or(Field::name);
    const Value word =
        inner.is_list() ? inner.list().back()[to_text(job.value(field))] : job.value(field);
    if (inner.is_list() && word.is_null()) continue;
    paste.text += indent + to_text(key) + ": " + to_text(word) + "\n";
    paste.stated.emplace_back(info(field).name);
  }
}

}  // namespace

std::vector<std::string> strategy_fields() {
  return split(
      "tp pp vpp cp ep dp sequence_parallel micro_batch micro_batches global_batch offset "
      "layers_per_chunk mtp_per_chunk chunk_size recompute full_recompute selective_recompute "
      "embedding_takes_slot output_takes_slot");
}

bool Runtime::preallocates_gradients(const Job& job) const {
  return data_.gradient_preallocation == Preallocation::always ||
         (data_.gradient_preallocation == Preallocation::when_accumulating &&
          job.micro_batches() > 1);
}

Check Runtime::derive(Job& job) const {
  job.has_autograd = is_eager();
  job.all_reduce_bucket = data_.all_reduce_bucket;
  if (Check problem = memest::derive(job)) return problem;
  derive_types(job);
  return {};
}

const char* Runtime::refusal(const Job& job) const {
  if (generates(job.objective()) && job.devices() % job.rollout_tp() != 0)
    return "the rollout engine's tp does not divide the devices";
  if (job.learned_positions() > 0 && job.seq() > job.learned_positions())
    return "the table of learned positions is shorter than the sequence";
  if (const char* missing = missing_feature(*this, job)) return missing;
  for (const Field axis : kSearchFields) {
    if (const char* refusal = refusal_at(axis, job)) return refusal;
  }
  return nullptr;
}

const char* Runtime::refusal_at(Field axis, const Job& job) const {
  if (axis == Field::tp && !shares_kv_heads() && !job.is_latent() && job.kv_heads() % job.tp() != 0)
    return "tp does not divide kv_heads";
  if (axis == Field::cp && job.cp() > 1 && job.seq() % (2 * job.cp()) != 0)
    return "2 x cp does not divide the sequence";
  if (axis == Field::sequence_parallel && job.sequence_parallel() &&
      job.seq() / job.cp() % job.tp() != 0)
    return "tp does not divide the sequence";
  if (axis == Field::vpp && job.vpp() > 1 && job.pp() == 1) return "interleaving needs a pipeline";
  return nullptr;
}

bool Runtime::has_degree(Field degree) const {
  return std::ranges::count(data_.degrees, degree) > 0;
}

bool Runtime::has_mode(Recompute mode) const {
  return std::ranges::count(data_.recompute_modes, mode) > 0;
}

std::vector<Sharding> Runtime::shardings(const Job& job) const {
  for (const std::vector<Sharding>& group : data_.sharding_groups) {
    if (std::ranges::count(group, job.sharding()) > 0) return group;
  }
  return {job.sharding()};
}

void Runtime::adapt(const Job& base, const Strategy& next, FieldChanges& changes) const {
  if (base.seq_split() > 1 && next.get(Field::pp) == 1) changes.emplace_back(Field::seq_split, 1);
  if (base.overlap_tp() && base.sequence_parallel() && !next.get<bool>(Field::sequence_parallel))
    changes.emplace_back(Field::overlap_tp, 0);
}

bool Runtime::can_express(const std::vector<Cell>& cells) const {
  if (data_.recompute_counts == RecomputeCounts::any) return true;
  const auto all = [&](auto test) { return std::ranges::all_of(cells, test); };
  if (all([](const Cell& cell) { return cell.selective == cell.size(); })) return true;
  int count = std::ranges::max(cells, {}, &Cell::full).full;
  if (data_.recompute_counts == RecomputeCounts::all_or_none && count > 0) count = kMostLayers;
  return all([&](const Cell& cell) {
    return cell.selective == 0 && cell.full == std::min(cell.size(), count);
  });
}

std::optional<Paste> Runtime::paste(const PasteInput& plan) const {
  if (!can_express(plan.cells)) return {};
  if (!data_.paste.is_map()) return own_paste(plan);
  Paste paste{.format = data_.name};
  write_keys(data_.paste, plan.job, "", paste);
  return paste;
}

}  // namespace memest
