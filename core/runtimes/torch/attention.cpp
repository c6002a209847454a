// The attention kernels of eager PyTorch.

#include "runtimes/torch/operations.hpp"
#include "support/text.hpp"

namespace memest::torch {
namespace {

/// Padding, an indexer's choice, or a window that the sequence reaches, needs a mask, which the
/// fused kernel cannot take with grouped heads.
bool needs_mask(Call& c, const Heads& heads) {
  return c.attention() == Attention::sdpa &&
         (c.dense_mask() || heads.chosen > 0 || (heads.window > 0 && c.seq() >= heads.window));
}

/// What the values keep alive: they may be a view of a wider projection's output.
double value_storage(Call& c, const Heads& heads, const AttentionSizes& size, bool is_copied) {
  if (is_copied) return size.value;
  if (heads.borrows_keys) return 0;
  if (heads.is_latent()) return size.value + split_output(c, heads.count * heads.plain_size);
  return c.fused_qkv() ? size.inputs() : size.value;
}

void attention_input(Call& c, const Operation& core, const char* name, double bytes) {
  c.scaled(attention_scale(c), [&] { c.saved(name, bytes, core.rebuilt_by); });
}

void queries_and_keys(Call& c, const Operation& core, const AttentionSizes& size, bool is_copied) {
  // Without rotation, queries and keys are views of the same output as the values.
  const bool are_views = c.fused_qkv() && !is_copied && c.rotary_fraction() == 0;
  const double keys = core.heads.borrows_keys && !is_copied ? 0 : size.key;
  if (!are_views) attention_input(c, core, "queries and keys", size.query + keys);
}

/// Bytes of a probability. Autocast runs the softmax in fp32, as wide as the stream.
double probability_bytes(Call& c) {
  if (c.softmax_bytes() >= c.stream_bytes()) return c.softmax_bytes();
  // A family states its own width along with its type, which needs no warning.
  const Level stated = c.job().level_of(Field::softmax_bytes);
  if (c.record() != nullptr && stated >= level::first_file &&
      stated != c.job().level_of(Field::model_type)) {
    add_once(
        c.record()->notes.warnings,
        "softmax_bytes changes nothing: PyTorch's softmax is at least as wide as stream_bytes");
  }
  return c.stream_bytes();
}

void eager_attention(Call& c, const Operation& core) {
  const Heads& heads = core.heads;
  const AttentionSizes size = attention_sizes(c, heads, true);
  const double narrow = size.scores * c.compute_bytes();
  const double wide = size.scores * probability_bytes(c);
  // Folding batch and heads into one dimension copies, but for a single sequence.
  const bool is_copied = c.micro_batch() > 1 || heads.key_value_count != heads.count;
  // Backward frees the values before it reaches the softmax, unless that is run again.
  const bool keeps_values = c.key().recompute == Recompute::selective;
  queries_and_keys(c, core, size, is_copied);
  if (keeps_values) attention_input(c, core, "values", value_storage(c, heads, size, is_copied));
  if (c.attention_softcap()) c.saved("soft-capped scores", narrow, op::core_attn | op::softmax);
  c.saved("attention probabilities", wide, op::core_attn | op::softmax);
  if (c.attention_sinks()) {
    c.saved("each row's sink, and the place of its maximum",
            size.rows * (probability_bytes(c) + kInt64), op::core_attn | op::softmax);
    // The maximum is taken off before the softmax, so its gradient is scattered and added.
    c.backward({{"gradients of the shifted scores and of their maximum", 2 * wide}});
  }
  c.backward({{"gradients of the probabilities and the scores", 2 * wide},
              {"gradient of the values", size.value}});
  if (!keeps_values) attention_input(c, core, "values", value_storage(c, heads, size, is_copied));
  c.forward({{"attention scores, and their cast", wide == narrow ? narrow : narrow + wide}});
  if (c.attention_dropout() > 0)
    c.saved("attention dropout mask", size.scores * c.mask_bytes(), op::core_attn | op::dropout);
  if (wide != narrow || c.attention_dropout() > 0) {
    c.saved("probabilities, cast or dropped", narrow, op::core_attn | op::score_cast);
  }
  c.backward({{"gradient of the probabilities", narrow},
              {"gradients of the attention output and the values", size.output + size.value}});
}

void fused_attention(Call& c, const Operation& core) {
  const Heads& heads = core.heads;
  const bool repeats =
      (needs_mask(c, heads) || c.repeat_kv()) && heads.key_value_count != heads.count;
  // One head repeats as a view.
  const AttentionSizes size = attention_sizes(c, heads, repeats && heads.key_value_count > 1);
  if (needs_mask(c, heads))
    c.saved("attention mask", c.tokens() * c.seq() * c.compute_bytes(), op::core_attn);
  const bool is_copied = repeats && heads.key_value_count > 1;
  queries_and_keys(c, core, size, is_copied);
  attention_input(c, core, "values", value_storage(c, heads, size, is_copied));
  c.saved("attention log-sum-exp", size.rows * kFp32, op::core_attn);
  c.saved("attention output", size.output);
  // CUDA's flash kernel adds the queries' gradient up in fp32.
  c.backward({{"gradient of the attention output", size.output},
              {"gradient of queries, keys and values", attention_sizes(c, heads, repeats).inputs()},
              {"the kernel's accumulator",
               c.device().is_accelerator ? size.query / c.compute_bytes() * kFp32 : 0}});
}

}  // namespace

double rotary_table(Call& c, Rotary rotary) {
  const double rotated =
      c.kv_lora_rank() > 0 ? c.qk_rope_head_dim() : std::floor(c.head_dim() * c.rotary_fraction());
  const bool is_wide = rotary == Rotary::shared_fp32 || rotary == Rotary::interleaved_fp32;
  return 2 * c.tokens() / c.micro_batch() * rotated * (is_wide ? kFp32 : c.stream_bytes());
}

void attention(Call& c, const Operation& core) {
  if (is_copied_by_layers(core.heads.rotary))
    c.saved("this layer's rotary cosines and sines", rotary_table(c, core.heads.rotary));
  c.attention() == Attention::eager ? eager_attention(c, core) : fused_attention(c, core);
}

/// Rotating part of a head joins the pieces head by head. sdpa's output takes the same order, so
/// the projection reads a copy.
bool keeps_attention_output(Call& c, const Heads& heads) {
  if (c.attention() == Attention::sdpa) return !c.rotary_joined() && !heads.is_latent();
  return c.attention() != Attention::eager;
}

}  // namespace memest::torch
