// What a slot gives, for a user's formula that builds on another.

#include "pricing/call.hpp"

namespace memest {
namespace {

bool prices_experts(Slot slot) {
  const std::string_view name = info(slot).name;
  return matches_any("layer.comm.ep* flops.* ffn.routed_params ffn.shared_params ffn.moe_*", name);
}

/// The first layer's kind, or for a slot of the experts the first kind that has them.
const LayerKind* kind_for(Slot slot, std::span<const LayerKind* const> kinds) {
  if (kinds.empty()) return nullptr;
  const auto with_experts = std::ranges::find_if(kinds, &LayerKind::has_experts);
  return prices_experts(slot) && with_experts != kinds.end() ? *with_experts : kinds.front();
}

BlockKey key_of_type(LayerType type, const LayerKind* kind, bool in_decoder) {
  if (!is_body(type)) {
    return {.role = type == LayerType::embedding ? Role::embedding : Role::output,
            .in_decoder = in_decoder};
  }
  return {.kind = kind,
          .recompute = recompute_of(type),
          .in_decoder = in_decoder,
          .ops = type == LayerType::selective_recompute ? kind->job->recompute_ops() : 0};
}

Slot params_slot_of(LayerType type) {
  if (is_body(type)) return Slot::layer_params;
  return type == LayerType::embedding ? Slot::embedding_params : Slot::output_params;
}

}  // namespace

SlotValue Call::value_of(Slot slot, LayerType type) {
  if (frame_.binding != nullptr) read_strategy();  // as `call_slot` does
  const bool is_this_block = layer_type_of(key()) == type;
  const LayerKind* layer_kind =
      key().kind != nullptr ? key().kind : kind_for(slot, environment_.pattern->kinds());
  if (is_body(type) && layer_kind == nullptr) return {};
  // A block of its own, so that nothing which this one has emitted or postponed is disturbed.
  Block scratch{.key = is_this_block ? key() : key_of_type(type, layer_kind, key().in_decoder),
                .position = block_.position};
  Call other(environment_, scratch);
  other.frame_ = {.binding = frame_.binding, .depth = frame_.depth};
  std::size_t below = (*environment_.bindings)[slot].size();
  if (is_this_block) {
    scratch.parameters = block_.parameters;
    other.frame_.part = frame_.part;
    other.frame_.dropped = frame_.dropped;
    // A formula that asks for its own slot means the one that it replaced.
    if (frame_.binding->slot == slot)
      below = frame_.binding - (*environment_.bindings)[slot].data();
  } else if (!info(slot).natural.counts_parameters()) {
    other.price(params_slot_of(type));
  }
  const Mark start = other.mark();
  other.run(slot, below);
  block_.depends_on |= scratch.depends_on;
  read_carried_field_ = read_carried_field_ || other.read_carried_field();
  return other.total_since(start, slot);
}

}  // namespace memest
