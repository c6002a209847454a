// A layer's activations from its parts, with recompute and offload applied.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

/// Keeps only the layer's input, and rebuilds the rest in backward. In a group, the layers
/// before this one are rebuilt with it.
template <class Parts>
void fully_recomputed(Call& c, Parts parts) {
  const int earlier = c.key().rebuilt_before;
  const double ranks = c.split_checkpoints() ? c.tp() / c.sp() : 1;
  c.dropped_if(earlier > 0, [&] {
    c.emit("layer input", Life::saved, between_layers(c) / ranks, Category::checkpoints);
  });
  const double rebuilt = c.total_of([](const Term& term) { return term.life == Life::saved; },
                                    [&] {
                                      c.dropped_if(true, [&] {
                                        if (ranks > 1)
                                          c.emit("gathered layer input", Life::saved,
                                                 between_layers(c), Category::checkpoints);
                                        parts();
                                      });
                                    });
  if (earlier == 0) return;
  c.emit("earlier layers of the recompute group", Life::backward_buffer,
         earlier * rebuilt + (earlier - 1) * between_layers(c), Category::checkpoints);
}

double output_of(Call& c, const Operation& matrix) {
  const bool is_cut = matrix.cut == Cut::outputs;
  if (matrix.is_routed())
    return c.expert_rows() * matrix.outputs / (is_cut ? c.etp() : 1) * c.compute_bytes();
  return is_cut ? split_output(c, matrix.outputs)
                : c.stream_tokens() * matrix.outputs * c.compute_bytes();
}

/// PyTorch's per-operator checkpoint, with torchtitan's policy: it keeps the attention output and
/// every other matmul's, and rebuilds the rest. A plugin's part keeps every matmul's.
void matmul_outputs(Call& c) {
  c.kind().for_each(Operation::Type::attention, [&](const Operation& core) {
    const AttentionSizes size = attention_sizes(c, core.heads);
    c.emit("queries, values and attention output", Life::saved,
           size.query + size.value + size.output + size.rows * kFp32, Category::attention);
  });
  double inner = 0;
  double exchanged = 0;
  for (const DescribedPart& described : c.kind().parts) {
    const bool is_plugins = described.part->slots == Part::Slots::part;
    for (const Operation& operation : described.operations) {
      if (is_plugins && operation.type == Operation::Type::linear)
        c.emit("a matmul's output", Life::saved, output_of(c, operation));
      if (operation.type != Operation::Type::activation) continue;
      if (!operation.is_routed() && !is_plugins) inner += split_output(c, operation.outputs);
      if (operation.is_routed() && c.ep() > 1)
        exchanged += 2 * c.expert_rows() * routed_width(c) * c.compute_bytes();
    }
  }
  if (inner > 0 || c.key().has_experts())
    c.emit("the MLP's first and last output", Life::saved, inner + normed(c) + exchanged,
           Category::ffn);
}

/// No checkpoint can drop what later layers read, and their gradients wait for this layer.
void lent_keys(Call& c) {
  c.kind().for_each(Operation::Type::attention, [&](const Operation& core) {
    if (!core.heads.lends_keys) return;
    const AttentionSizes size = attention_sizes(c, core.heads);
    c.emit("keys and values that later layers borrow", Life::saved,
           input_is_checkpoint(c) ? size.key + size.value : 0, Category::attention);
    c.emit("gradient of the borrowed keys and values", Life::backward_buffer, size.key + size.value,
           Category::attention);
  });
}

bool is_offloaded_whole(Call& c) {
  return c.offload_activations() ||
         (c.offload_layers() > 0 && c.key().in_decoder && c.at(Where::layer) < c.offload_layers());
}

template <class Parts>
void priced_as_layer(Call& c, Parts parts) {
  lent_keys(c);
  c.offloaded_if(is_offloaded_whole(c), [&] {
    if (c.recomputes(op::all_but_matmuls)) matmul_outputs(c);
    input_is_checkpoint(c) ? fully_recomputed(c, parts) : parts();
  });
}

/// A piece of a sequence attends to the pieces before it.
void sequence_cache(Call& c) {
  if (c.seq_chunks() == 1) return;
  c.kind().for_each(Operation::Type::attention, [&](const Operation& core) {
    const AttentionSizes size = attention_sizes(c, core.heads);
    const double cache = (size.key + size.value) * c.seq_chunks();
    c.emit("key-value cache of the split sequence", Life::held, cache, Category::attention);
    c.emit("gradient of that cache", Life::held, cache, Category::attention);
  });
}

void mtp_activations(Call& c) {
  c.saved("inputs of the two MTP norms", 2 * stream(c));
  c.saved("their joined outputs", 2 * normed(c));
  c.saved("input of the MTP final norm", stream(c));
  c.saved("its output", normed(c));
}

void part_activations(Call& c) {
  if (c.priced_part() == nullptr) return;
  const Operations operations = c.part(c.priced_part()->part->slots).operations;
  c.rules().keep(c, operations);
  const auto writes_stream = [&](const Operation& operation) {
    return operation.type == Operation::Type::linear && operation.outputs == c.hidden();
  };
  if (c.key().role == Role::layer && std::ranges::any_of(operations, writes_stream))
    hidden_dropout_mask(c);
}

void include_part(Call& c, const DescribedPart& part) {
  switch (part.part->slots) {
    case Part::Slots::mlp: return c.include(Slot::ffn_activations, part);
    case Part::Slots::experts: return c.include(Slot::ffn_moe_activations, part);
    case Part::Slots::part: return c.include(Slot::part_activations, part);
    case Part::Slots::attention:
      for (const Slot slot : {Slot::attn_qkv, Slot::attn_score, Slot::attn_proj})
        c.include(slot, part);
      return;
    default: return;
  }
}

}  // namespace

void layer_activations(Call& c) {
  sequence_cache(c);
  c.emit("gradient of the residual stream", Life::backward_buffer, between_layers(c));
  priced_as_layer(c, [&] {
    if (c.key().mtp) c.include(Slot::mtp_activations);
    if (prices_norms(c)) c.include(Slot::norm_activations);
    for (std::size_t index = 0; index < c.kind().parts.size(); ++index) {
      c.reach(index);
      include_part(c, c.kind().parts[index]);
    }
  });
}

void as_whole_layer(Call& c, const std::function<void()>& parts) {
  sequence_cache(c);
  priced_as_layer(c, parts);
}

std::span<const Builtin> layer_builtins() {
  static constexpr std::array builtins = {MEMEST_BUILTIN(layer_activations, saved),
                                          MEMEST_BUILTIN(mtp_activations, saved),
                                          MEMEST_BUILTIN(part_activations, saved)};
  return builtins;
}

}  // namespace memest
