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
    c.emit("layer input", Life::saved, stream(c) / ranks, Category::checkpoints);
  });
  const std::size_t first = c.terms().size();
  c.dropped_if(true, [&] {
    if (ranks > 1) c.emit("gathered layer input", Life::saved, stream(c), Category::checkpoints);
    parts();
  });
  if (earlier == 0) return;
  double rebuilt = 0;
  for (const Term& term : std::span(c.terms()).subspan(first)) {
    if (term.life == Life::saved) rebuilt += term.size;
  }
  c.emit("earlier layers of the recompute group", Life::backward_buffer,
         earlier * rebuilt + (earlier - 1) * stream(c), Category::checkpoints);
}

/// PyTorch's per-operator checkpoint, with torchtitan's policy: it keeps the attention output and
/// every other matmul's, and rebuilds the rest.
void matmul_outputs(Call& c) {
  const AttentionSizes size = attention_sizes(c);
  c.emit("queries, values and attention output", Life::saved,
         size.query + size.value + size.output + size.rows * kFp32, Category::attention);
  const double inner = split_output(c, c.key().moe ? shared_ffn(c) : c.ffn());
  const double exchanged =
      c.key().moe && c.ep() > 1 ? 2 * c.expert_rows() * c.hidden() * c.compute_bytes() : 0;
  c.emit("the MLP's first and last output", Life::saved, inner + normed(c) + exchanged,
         Category::ffn);
}

/// A copy to or from the host overlaps the neighbouring layer's pass.
void offload_in_transit(Call& c, std::size_t first) {
  double moved = 0;
  for (const Term& term : std::span(c.terms()).subspan(first))
    moved += term.offloaded ? term.size : 0;
  c.emit("activations on their way to or from the host", Life::buffer, moved,
         Category::checkpoints);
  // The last layer's backward comes at once, so its tensors stay through the loss.
  if (moved > 0 && c.is(Where::is_last_layer)) {
    c.emit("the last layer's activations, not offloaded", Life::during_passes, moved,
           Category::checkpoints);
  }
}

template <class Parts>
void priced_as_layer(Call& c, Parts parts) {
  const std::size_t first = c.terms().size();
  c.offloaded_if(c.offload_activations(), [&] {
    if (c.recomputes(op::all_but_matmuls)) matmul_outputs(c);
    input_is_checkpoint(c) ? fully_recomputed(c, parts) : parts();
  });
  if (c.offload_activations() || c.offload_ops() != 0) offload_in_transit(c, first);
}

/// A piece of a sequence attends to the pieces before it.
void sequence_cache(Call& c) {
  if (c.seq_chunks() == 1) return;
  const AttentionSizes size = attention_sizes(c);
  const double cache = (size.key + size.value) * c.seq_chunks();
  c.emit("key-value cache of the split sequence", Life::held, cache, Category::attention);
  c.emit("gradient of that cache", Life::held, cache, Category::attention);
}

void mtp_activations(Call& c) {
  c.saved("inputs of the two MTP norms", 2 * stream(c));
  c.saved("their joined outputs", 2 * normed(c));
  c.saved("input of the MTP final norm", stream(c));
  c.saved("its output", normed(c));
}

}  // namespace

void layer_activations(Call& c) {
  sequence_cache(c);
  c.emit("gradient of the residual stream", Life::backward_buffer, stream(c));
  priced_as_layer(c, [&] {
    if (c.key().mtp) c.include(Slot::mtp_activations);
    c.include(Slot::norm_activations);
    c.include(Slot::attn_qkv);
    c.include(Slot::attn_score);
    c.include(Slot::attn_proj);
    c.reach(point::after_attention);
    c.include(c.key().moe ? Slot::ffn_moe_activations : Slot::ffn_activations);
    c.reach(point::after_ffn);
  });
}

void as_whole_layer(Call& c, const std::function<void()>& parts) {
  sequence_cache(c);
  priced_as_layer(c, parts);
}

std::span<const Builtin> layer_builtins() {
  static constexpr std::array builtins = {MEMEST_BUILTIN(layer_activations, saved),
                                          MEMEST_BUILTIN(mtp_activations, saved)};
  return builtins;
}

}  // namespace memest
