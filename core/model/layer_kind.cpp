// What the parallel degrees must divide follows from a layer's operations.

#include "model/layer_kind.hpp"

namespace memest {
namespace {

bool is_multiple(double whole, Count part) { return static_cast<Count>(whole) % part == 0; }

Check check_heads(const Job& job, const DescribedPart& part, const Operation& operation) {
  const auto heads = static_cast<Count>(operation.heads.count);
  const auto groups = static_cast<Count>(operation.heads.key_value_count);
  // The built-in attention's heads are fields, which a user can look up.
  const auto noun = [&](const char* field) {
    if (part.part->slots == Part::Slots::attention) return std::string(field);
    return fmt::format("the {} of {}", field, in_quotes(operation.name));
  };
  const auto uneven = [&](Field field, Count count, const char* reason) {
    return Problem{latest(job, {Field::tp, field}), reason,
                   fmt::format("tp ({}) does not divide {} ({}); choose a tp that does", job.tp(),
                               noun(info(field).name), count)};
  };
  if (heads % job.tp() != 0) return uneven(Field::heads, heads, "tp does not divide the heads");
  if (groups > 0 && heads % groups != 0) {
    return Problem{latest(job, {Field::kv_heads, Field::heads}), "uneven groups of heads",
                   fmt::format("{} ({}) does not divide heads ({}); choose a kv_heads that does",
                               noun("kv_heads"), groups, heads)};
  }
  // Ranks can share a head of attention's keys, but not a scan's state.
  const bool is_scan = operation.type == Operation::Type::kernel;
  if (groups > 0 && groups % job.tp() != 0 && (is_scan || job.tp() % groups != 0))
    return uneven(Field::kv_heads, groups, "tp does not divide kv_heads");
  if (is_scan && heads / job.tp() % job.cp() != 0) {
    return Problem{Field::cp, "tp x cp does not divide the heads",
                   fmt::format("tp x cp ({} x {}) does not divide {} ({}); lower cp", job.tp(),
                               job.cp(), noun("heads"), heads)};
  }
  if (job.cp_algorithm() == CpAlgorithm::all_to_all && heads / job.tp() % job.cp() != 0) {
    return Problem{Field::cp, "tp x cp does not divide the heads",
                   fmt::format("all-to-all context parallelism needs tp x cp ({} x {}) to divide "
                               "{} ({}); lower cp, or set cp_algorithm to ring",
                               job.tp(), job.cp(), noun("heads"), heads)};
  }
  return {};
}

}  // namespace

Check check_heads(const LayerKind& kind, const Job& job) {
  for (const DescribedPart& part : kind.parts) {
    for (const Operation& operation : part.operations) {
      if (operation.heads.count < 1) continue;
      if (Check problem = check_heads(job, part, operation)) return problem;
    }
  }
  return {};
}

const char* uneven_cut(const LayerKind& kind, const Job& job) {
  if (job.tp() * job.etp() == 1) return nullptr;
  for (const DescribedPart& part : kind.parts) {
    for (const Operation& operation : part.operations) {
      // Ranks can share a head only if they gather one fused output. The runtime says if they do.
      if (!job.fused_qkv() && !is_multiple(operation.heads.key_value_count, job.tp()))
        return "tp does not divide kv_heads";
      if (operation.type != Operation::Type::linear || operation.cut == Cut::none) continue;
      const double width = operation.cut == Cut::inputs ? operation.inputs : operation.outputs;
      if (is_multiple(width, operation.is_routed() ? job.etp() : job.tp())) continue;
      const Part::Slots slots = part.part->slots;
      const bool is_mlp = slots == Part::Slots::mlp || slots == Part::Slots::experts;
      return is_mlp ? "tp does not divide the MLP" : "tp does not divide a matrix";
    }
  }
  return nullptr;
}

}  // namespace memest
