// What a MindFormers model keeps for backward. Its graph is built from single operators, so it
// keeps the casts and all-gathers that fused libraries redo.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

/// Ascend's flash attention writes each row's maximum and sum eight times over, in fp32.
constexpr double kFlashRowBytes = 2 * 8 * kFp32;

/// The input of a matrix that tp splits. Recomputing the gather keeps this rank's part instead.
void column_input(Call& c, const char* name, double width) {
  const double own = c.stream_tokens() * width * c.compute_bytes();
  if (c.sp() == 1) return c.saved(name, own, op::norm_output);
  if (c.recomputes(op::gather))
    c.saved("this rank's part of a gathered input", own, op::norm_output);
  c.saved(name, c.tokens() * width * c.compute_bytes(), op::gather | op::norm_output);
}

void mindspore_norms(Call& c) {
  const double elements = c.stream_tokens() * c.hidden();
  const bool casts = c.norm_bytes() != c.stream_bytes();
  for_each_norm(c, [&](bool is_first) {
    const bool has_checkpoint = is_first && input_is_checkpoint(c);
    if (!has_checkpoint && (!casts || c.recomputes(op::norm_input))) {
      c.saved("norm input", stream(c), is_first ? 0 : Bits{op::norm_input});
    }
    if (casts) c.saved("norm input, cast", elements * c.norm_bytes(), op::norm_input);
    c.saved("norm statistics", c.stream_tokens() * kFp32 * (c.norm() == Norm::layer ? 2 : 1));
    c.backward({{"gradients of the norm's output and input", 2 * elements * c.norm_bytes()}});
  });
}

void mindspore_qkv(Call& c) {
  const AttentionSizes size = attention_sizes(c);
  c.scaled(attention_scale(c), [&] {
    if (is_latent(c)) {
      const double latents = c.q_lora_rank() + c.kv_lora_rank();
      c.saved("attention input", normed(c), op::norm_output);
      if (c.latent_norm()) {
        c.saved("latent norm inputs", c.stream_tokens() * latents * c.norm_bytes(), op::norm_input);
      }
      column_input(c, "latents", latents);
    } else {
      column_input(c, "attention input", c.hidden());
    }
    c.backward({{"gradient of queries, keys and values", size.inputs()},
                {"gradient of the attention input", gathered(c)}});
    if (is_latent(c) || c.qk_norm() == QkNorm::none) return;
    c.saved("inputs of the query and key norms",
            (size.query + size.key) / c.compute_bytes() * c.norm_bytes(), op::norm_input);
  });
}

void mindspore_attention(Call& c) {
  const bool eager = c.attention() == Attention::eager;
  const AttentionSizes size = attention_sizes(c, eager);
  const Bits rebuilt = attention_input_ops(c);
  const double ranks = c.cp_algorithm() == CpAlgorithm::all_gather ? c.cp() : 1;
  c.scaled(attention_scale(c), [&] {
    c.saved("queries", size.query, rebuilt);
    c.saved("keys and values", (size.key + size.value) * ranks, rebuilt);
  });
  if (!eager) {
    c.saved("attention row statistics", size.rows * kFlashRowBytes, op::core_attn);
    if (c.attention_dropout() > 0) {
      c.saved("attention dropout mask, one bit each", size.scores / 8, op::core_attn | op::dropout);
    }
    return c.backward({{"the attention output and its gradient", 2 * size.output},
                       {"gradient of queries, keys and values", size.inputs()}});
  }
  const double wide = size.scores * c.softmax_bytes();
  c.saved("attention probabilities", wide, op::core_attn | op::softmax);
  c.forward({{"attention scores", wide}});
  c.backward({{"gradients of the probabilities and the scores", 2 * wide}});
  if (c.attention_dropout() > 0) {
    c.saved("attention dropout mask", size.scores * c.mask_bytes(), op::core_attn | op::dropout);
  }
  if (c.attention_dropout() > 0 || c.softmax_bytes() != c.compute_bytes()) {
    c.saved("probabilities, cast or dropped", size.scores * c.compute_bytes(),
            op::core_attn | op::score_cast);
  }
}

void mindspore_projection(Call& c) {
  const double output = attention_sizes(c).output;
  c.scaled(attention_scale(c), [&] { c.saved("attention output", output); });
  c.forward({{"projected attention output", gathered(c)}});
  c.backward({{"gradient of the attention output", output}});
  hidden_dropout_mask(c);
}

struct OperatorNames {
  const char* projections;
  const char* activated;
};

/// `inner` is bytes of one MLP width, and `outer` of the MLP's input.
void mlp_operators(Call& c, const OperatorNames& names, double inner, double outer, Bits ops) {
  const double widths = mlp_inputs(c) * inner;
  c.backward({{"gradient of the projections", widths}, {"gradient of the MLP's input", outer}});
  c.saved(names.projections, widths);
  // With a gate: the activation's output, and its product with the up projection.
  c.saved(names.activated, widths, ops);
  c.forward({{"MLP output", outer}});
  c.backward({{"gradient of the activation's output", inner}});
}

void mindspore_mlp(Call& c) {
  column_input(c, "MLP input", c.hidden());
  c.dropped_if(c.recomputes(op::mlp), [&] {
    mlp_operators(c, {"MLP projections", "MLP activation"}, split_output(c, c.ffn()), gathered(c),
                  op::ffn_act);
  });
  hidden_dropout_mask(c);
}

void router_operators(Call& c) {
  const double rows = c.stream_tokens();
  const double width = c.router_fp32() ? kFp32 : c.compute_bytes();
  c.saved("router input", rows * c.hidden() * width);
  c.saved("router scores", rows * c.experts() * width);
  c.saved("chosen experts and their weights", rows * c.top_k() * (kInt32 + width));
  if (c.normalize_top_k()) c.saved("chosen scores and their sum", rows * (c.top_k() + 1) * width);
}

void mindspore_moe(Call& c) {
  const double row_bytes = c.hidden() * c.compute_bytes();
  const double rows = c.expert_rows();
  if (c.recomputes(op::moe)) c.saved("input of the expert layer", normed(c));
  c.dropped_if(c.recomputes(op::moe), [&] {
    router_operators(c);
    c.saved("expert input", rows * row_bytes);
    mlp_operators(c, {"expert projections", "expert activation"},
                  rows * c.moe_ffn() / c.etp() * c.compute_bytes(), rows * row_bytes,
                  op::ffn_act | op::moe_act);
    c.saved("expert output, before weighting", c.stream_tokens() * c.top_k() * row_bytes);
    if (shared_ffn(c) == 0) return;
    column_input(c, "shared expert input", c.hidden());
    c.dropped_if(c.recomputes(op::shared_experts), [&] {
      mlp_operators(c, {"shared expert projections", "shared expert activation"},
                    split_output(c, shared_ffn(c)), gathered(c), op::ffn_act);
    });
  });
  hidden_dropout_mask(c);
}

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
  if (!is_last) c.saved("output sent to the next stage", stream(c));
  if (c.dense_mask()) c.emit("attention mask", Life::during_passes, c.tokens() * c.seq());
}

}  // namespace

std::span<const Builtin> mindspore_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(mindspore_norms, saved),     MEMEST_BUILTIN(mindspore_qkv, saved),
      MEMEST_BUILTIN(mindspore_attention, saved), MEMEST_BUILTIN(mindspore_projection, saved),
      MEMEST_BUILTIN(mindspore_mlp, saved),       MEMEST_BUILTIN(mindspore_moe, saved),
      MEMEST_BUILTIN(mindspore_embedding, saved), MEMEST_BUILTIN(mindspore_output, saved),
      MEMEST_BUILTIN(mindspore_inputs, saved)};
  return builtins;
}

}  // namespace memest
