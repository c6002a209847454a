// What a Megatron-Core layer on Transformer Engine keeps for backward, and its temporaries.

#include "formulas/builtins.hpp"
#include "formulas/shapes.hpp"

namespace memest {
namespace {

void hidden_dropout_mask(Call& c) {
  if (c.hidden_dropout() == 0) return;
  c.saved("hidden dropout mask", c.stream_tokens() * c.hidden() * c.mask_bytes(), op::dropout);
}

void megatron_norms(Call& c) {
  const double input = c.stream_tokens() * c.hidden() * std::max(c.norm_bytes(), c.stream_bytes());
  const double statistics = c.stream_tokens() * kFp32 * (c.norm() == Norm::layer ? 2 : 1);
  for_each_norm(c, [&](bool is_first) {
    if (!is_first) c.saved("norm input", input, op::norm_input);
    if (is_first && !input_is_checkpoint(c)) c.saved("norm input", input);
    c.saved("norm statistics", statistics, op::norm_input);
    c.backward({{"gradients of the norm's output and input", 2 * normed(c)}});
  });
}

void latent_projections(Call& c) {
  const double latents = c.q_lora_rank() + c.kv_lora_rank();
  const double per_width = c.stream_tokens() * c.compute_bytes();
  c.saved("attention input", normed(c), op::norm_output);
  c.saved("latents", (latents + c.qk_rope_head_dim()) * per_width);
  if (c.latent_norm()) c.saved("normed latents", latents * per_width, op::mla_up_proj);
}

void megatron_qkv(Call& c) {
  const AttentionSizes size = attention_sizes(c);
  c.scaled(attention_scale(c), [&] {
    if (is_latent(c)) {
      latent_projections(c);
    } else {
      c.saved("attention input", normed(c));
    }
    c.backward({{"gradient of queries, keys and values", size.inputs()},
                {"gradient of the attention input", gathered(c)}});
    if (!is_latent(c) && c.qk_norm() != QkNorm::none) {
      c.saved("queries, keys and values before their norms", size.inputs(), op::norm_input);
    }
  });
}

void score_matrices(Call& c, const AttentionSizes& size) {
  const double scores = size.scores * c.compute_bytes();
  const Bits core = op::core_attn;
  c.saved("attention probabilities", size.scores * c.softmax_bytes(), core | op::softmax);
  c.forward({{"attention scores", scores}});
  c.backward({{"gradients of the probabilities and the scores", 2 * scores}});
  if (c.softmax_bytes() != c.compute_bytes() && c.attention_dropout() == 0) {
    c.saved("probabilities in the compute type", scores, core | op::score_cast);
  }
  if (c.attention_dropout() > 0) {
    c.saved("attention dropout mask", size.scores * c.mask_bytes(), core | op::dropout);
    c.saved("probabilities after dropout", scores, core | op::dropout);
  }
  c.backward({{"gradient of the probabilities", scores},
              {"gradients of the attention output and the values", size.output + size.value}});
}

void megatron_attention(Call& c) {
  const bool eager = c.attention() == Attention::eager;
  const AttentionSizes size = attention_sizes(c, eager);
  const Bits rebuilt = op::attn_inputs | (is_latent(c) ? Bits{op::mla_up_proj} : 0);
  c.scaled(attention_scale(c), [&] {
    c.saved("queries", size.query, rebuilt);
    c.saved("keys and values", size.key + size.value, rebuilt);
  });
  if (eager) return score_matrices(c, size);
  c.saved("attention log-sum-exp", size.rows * kFp32, op::core_attn);
  c.backward({{"the attention output and its gradient", 2 * size.output},
              {"gradient of queries, keys and values", size.inputs()}});
}

void megatron_projection(Call& c) {
  const double output = attention_sizes(c).output;
  c.scaled(attention_scale(c), [&] { c.saved("attention output", output); });
  c.forward({{"projected attention output", gathered(c)}});
  c.backward({{"gradient of the attention output", output}});
  hidden_dropout_mask(c);
}

struct MlpNames {
  const char* first_output;
  const char* activation_output;
};

/// From the first matrix's output to the second's input. `inner` is bytes of one MLP width, and
/// `outer` of the MLP's input.
void mlp_interior(Call& c, const MlpNames& names, double inner, double outer, Bits activation_ops) {
  const double first_output = mlp_inputs(c) * inner;
  c.backward({{"gradient of the first matrix's output", first_output},
              {"gradient of the MLP's input", outer}});
  c.saved(names.first_output, first_output);
  c.backward({{"gradients of the activation's output and input", inner + first_output}});
  c.saved(names.activation_output, inner, activation_ops);
  c.forward({{"MLP output", outer}});
  c.backward({{"gradient of the activation's output", inner}});
}

void megatron_mlp(Call& c) {
  c.saved("MLP input", normed(c), op::mlp);
  c.dropped_if(c.recomputes(op::mlp), [&] {
    mlp_interior(c, {"MLP first output", "MLP activation output"}, split_output(c, c.ffn()),
                 gathered(c), op::ffn_act);
  });
  hidden_dropout_mask(c);
}

void router(Call& c) {
  const double choices = c.stream_tokens() * c.experts();
  const double width = c.router_fp32() ? kFp32 : c.compute_bytes();
  c.saved("router logits and scores", choices * (width + kFp32));
  c.saved("routing map and probabilities", choices * (1 + width));
  if (c.normalize_top_k()) {
    c.saved("chosen scores and their sum", c.stream_tokens() * (c.top_k() + 1) * kFp32);
  }
}

void routed_experts(Call& c) {
  const double rows = c.expert_rows();
  const double row_bytes = c.hidden() * c.compute_bytes();
  c.saved("expert input", rows * row_bytes);
  mlp_interior(c, {"expert first output", "expert activation output"},
               rows * c.moe_ffn() / c.etp() * c.compute_bytes(), rows * row_bytes,
               op::moe_act | op::ffn_act);
}

void megatron_moe(Call& c) {
  c.saved("router input", normed(c), op::norm_output);
  c.dropped_if(c.recomputes(op::moe), [&] {
    c.dropped_if(c.recomputes(op::shared_experts), [&] {
      if (shared_ffn(c) == 0) return;
      mlp_interior(c, {"shared expert first output", "shared expert activation output"},
                   split_output(c, shared_ffn(c)), gathered(c), op::ffn_act);
    });
    router(c);
    routed_experts(c);
  });
  hidden_dropout_mask(c);
}

}  // namespace

std::span<const Builtin> megatron_layer_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(megatron_norms, saved),     MEMEST_BUILTIN(megatron_qkv, saved),
      MEMEST_BUILTIN(megatron_attention, saved), MEMEST_BUILTIN(megatron_projection, saved),
      MEMEST_BUILTIN(megatron_mlp, saved),       MEMEST_BUILTIN(megatron_moe, saved)};
  return builtins;
}

}  // namespace memest
