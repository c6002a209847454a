// The rest of an eager PyTorch model: inputs, embedding, loss, workspaces.

#include "pricing/builtins.hpp"
#include "runtimes/sharding/schemes.hpp"
#include "runtimes/torch/operations.hpp"
#include "runtimes/torch/torch.hpp"

namespace memest {
namespace {

bool any_layer_checkpointed(Call& c) {
  const Job& job = c.job();
  return job.recompute() == Recompute::full || job.is_set(Field::full_recompute) ||
         job.is_set(Field::recompute_ranges);
}

/// Masks are built once, before the layers. A checkpoint keeps them as its arguments.
void attention_masks(Call& c) {
  const Value::List& pattern = c.job().sliding_layers().list();
  const bool has_windows = c.sliding_window() > 0;
  const bool has_both = has_windows && std::ranges::count(pattern, Value(0)) > 0;
  double bytes = 0;
  if (c.attention() == Attention::eager)
    bytes = (has_both ? 2 : 1) * c.tokens() * c.seq() * c.stream_bytes();
  if (c.attention() == Attention::sdpa && has_windows && c.seq() >= c.sliding_window())
    bytes = c.tokens() / c.micro_batch() * c.seq();
  if (c.attention() == Attention::sdpa && c.dense_mask())
    bytes = (has_both ? 2 : 1) * c.tokens() * c.seq();
  c.emit("attention masks", any_layer_checkpointed(c) ? Life::saved : Life::until_forward_end,
         bytes);
}

void rotary_tables(Call& c) {
  const bool may_differ = !c.job().properties()["attention"].is_null() && c.heads() > 0;
  const Rotary rotary =
      may_differ ? core_of(c.part(Part::Slots::attention)).heads.rotary : Rotary::shared;
  const bool is_kept = !is_copied_by_layers(rotary) || any_layer_checkpointed(c);
  c.emit("rotary cosines and sines", is_kept ? Life::saved : Life::until_forward_end,
         c.rotary_tables() * torch::rotary_table(c, rotary));
}

void torch_inputs(Call& c) {
  const double positions = c.tokens() / c.micro_batch();
  if (c.is(Where::is_first_chunk)) c.saved("token ids", c.tokens() * kInt64);
  if (!c.is(Where::is_last_chunk)) c.saved("output sent to the next stage", between_layers(c));
  if (c.learned_positions() > 0 || any_layer_checkpointed(c))
    c.saved("position ids", positions * kInt64);
  rotary_tables(c);
  attention_masks(c);
  if (c.pp() == 1) return;
  c.emit("buffers that receive activations and gradients", Life::held,
         (c.is(Where::is_first_chunk) || c.is(Where::is_last_chunk) ? 1 : 2) * c.micro_batches() *
             between_layers(c));
}

void token_table_gradient(Call& c) {
  const double table = table_size(c);
  if (!c.tie_embeddings() || (c.pp() > 1 && !c.job().is_v_shaped())) {
    return torch::backward_with_gradient(c, table,
                                         {{"gradient of the embedding output", stream(c)}});
  }
  // The output layer's gradient has waited, and the two add out of place.
  const double bytes = c.scheme().new_gradient_bytes(c);
  torch::backward_with_gradient(c, table,
                                {{"the embedding's own part of the tied gradient", table * bytes}});
}

void torch_embedding(Call& c) {
  if (trains_all_weights(c)) {
    token_table_gradient(c);
    torch::backward_with_gradient(c, c.learned_positions() * c.hidden(), {});
  }
  hidden_dropout_mask(c);
}

void torch_output(Call& c) {
  if (c.final_norm())
    torch::norm(c, {.type = c.norm(),
                    .rows = c.stream_tokens(),
                    .width = c.hidden(),
                    .bytes = c.stream_bytes()});
  for (int depth = 0; depth <= c.mtp_layers(); ++depth) {
    torch::loss(c);
    // A single sequence's shifted labels are a view of the padded ones.
    c.saved("labels", (c.tokens() + (c.micro_batch() == 1 ? 1 : 0)) * kInt64);
  }
  c.saved("the loss and its weight", 2 * kFp32);
  c.emit("gradient of the loss", Life::backward_buffer, kFp32);
}

/// Autocast keeps each trained weight's cast until it is left, even where a checkpoint drops it.
void torch_layer_activations(Call& c) {
  if (c.key().recompute == Recompute::full && c.recompute_parts()) {
    const auto later_parts = static_cast<double>(std::ssize(c.kind().parts) - 1);
    c.offloaded_if(c.offload_activations(), [&] {
      c.emit("inputs of the layer's later parts", Life::saved, later_parts * stream(c),
             Category::checkpoints);
    });
  }
  layer_activations(c);
  if (!autocasts(c) || c.key().recompute != Recompute::full) return;
  double cached = 0;
  for (const Parameter& parameter : c.parameters()) {
    if (parameter.trainable && parameter.kind != Parameter::Kind::vector) cached += parameter.local;
  }
  c.emit("autocast's cache of cast weights", Life::until_forward_end, cached * c.compute_bytes());
}

void torch_workspaces(Call& c) {
  c.held("cuBLAS workspaces of the forward and backward threads", 2 * blas_workspace(c));
}

void torch_gradients(Call& c) { torch_scheme(c.job()).gradients(c); }
void torch_weight_buffers(Call& c) { torch_scheme(c.job()).block_buffers(c); }
void torch_buckets(Call& c) { torch_scheme(c.job()).stage_buffers(c); }
void torch_optimizer_step(Call& c) { torch_scheme(c.job()).optimizer_step(c); }

}  // namespace

std::span<const Builtin> torch_stage_builtins() {
  static constexpr std::array builtins = {MEMEST_BUILTIN(torch_inputs, saved),
                                          MEMEST_BUILTIN(torch_embedding, saved),
                                          MEMEST_BUILTIN(torch_output, saved),
                                          MEMEST_BUILTIN(torch_layer_activations, saved),
                                          MEMEST_BUILTIN(torch_workspaces, held),
                                          MEMEST_BUILTIN(torch_gradients, gradient),
                                          MEMEST_BUILTIN(torch_weight_buffers, buffer),
                                          MEMEST_BUILTIN(torch_buckets, held),
                                          MEMEST_BUILTIN(torch_optimizer_step, update_temp)};
  return builtins;
}

}  // namespace memest
