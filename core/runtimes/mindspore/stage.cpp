// The rest of a MindFormers stage: embedding, loss, pipeline tensors, gathered weights.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"
#include "runtimes/mindspore/mindspore.hpp"

namespace memest {
namespace {

void mindspore_embedding(Call& c) {
  const double rows = c.tokens() * c.hidden() * c.weight_bytes();
  c.forward({{"embedding output, before its cast", rows}});
  c.backward({{"gradient of the embedding output", rows}});
  hidden_dropout_mask(c);
}

void mindspore_output(Call& c) {
  // MTP outputs are joined to the main one, and share one pass through the loss.
  c.scaled(1 + c.mtp_layers(), [&] {
    const double wide = logits(c) * kFp32;
    c.saved("final norm input", c.stream_tokens() * c.hidden() * c.norm_bytes());
    c.saved("output layer input", gathered(c));
    c.saved("log-softmax of the logits", wide);
    c.saved("one-hot labels", wide);
    c.forward({{"logits in fp32", wide}, {"their exponentials", wide}});
    c.backward({{"softmax", wide}, {"gradient of the logits", wide}});
  });
}

/// A weight that two stages use belongs to the first, which sends it and receives its gradient.
void shared_table(Call& c) {
  if (c.pp() == 1 || c.job().is_v_shaped() || (c.mtp_layers() == 0 && !c.tie_embeddings())) return;
  c.emit("shared embedding, or its gradient, between stages", Life::during_passes,
         c.vocab_rows() / c.vocab_ranks() * c.hidden() * c.weight_bytes());
}

void mindspore_inputs(Call& c) {
  const bool is_last = c.is(Where::is_last_chunk);
  if (is_last || c.is(Where::is_first_chunk)) shared_table(c);
  if (c.is(Where::is_first_chunk)) c.saved("token ids", c.tokens() * kInt32);
  if (is_last) c.saved("labels and loss mask", c.tokens() * (kInt32 + kFp32));
  if (!is_last) c.saved("output sent to the next stage", between_layers(c));
  if (c.dense_mask()) c.emit("attention mask", Life::during_passes, c.tokens() * c.seq());
}

/// MindSpore gathers one weight at a time in its stored type and casts it. Its gradient comes in
/// the compute type, and is cast back before it is added up.
void mindspore_weight_buffers(Call& c) {
  // A lookup reads its table as stored, and casts only the rows that it found.
  const bool is_lookup = c.key().role == Role::embedding;
  weight_buffers(c, is_lookup ? c.weight_bytes() : c.compute_bytes());
  double largest = 0;
  double largest_trained = 0;
  for (const Parameter& parameter : c.parameters()) {
    largest = std::max(largest, parameter.local);
    if (parameter.trainable) largest_trained = std::max(largest_trained, parameter.local);
  }
  const bool casts = !is_lookup && c.weight_bytes() != c.compute_bytes();
  if (casts && shards_weights(c.sharding())) {
    c.emit("one gathered weight, before its cast", Life::forward_buffer,
           largest * c.weight_bytes());
  }
  c.emit("one weight's gradient", Life::backward_buffer,
         largest_trained * (c.gradient_bytes() + (casts ? c.compute_bytes() : 0)));
}

}  // namespace

std::span<const Builtin> mindspore_stage_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(mindspore_embedding, saved), MEMEST_BUILTIN(mindspore_output, saved),
      MEMEST_BUILTIN(mindspore_inputs, saved), MEMEST_BUILTIN(mindspore_weight_buffers, buffer)};
  return builtins;
}

}  // namespace memest
