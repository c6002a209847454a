// What a Megatron-Core layer keeps for backward, and its temporaries.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

template <class Body>
void offloadable(Call& c, Bits parts, Body body) {
  c.offloaded_if((c.offload_ops() & parts) != 0, body);
}

/// What a matmul keeps of an input of these bytes: under FP8, its quantised copy.
double kept_input(Call& c, double bytes) {
  return c.fp8() == Fp8::none ? bytes : bytes / c.compute_bytes() * fp8_bytes(c);
}

/// A matrix's gradient, where no fused kernel adds it straight into the buffer.
Temp weight_gradient(Call& c, double elements) {
  return {"one weight's gradient", c.fused_wgrad() ? 0 : elements * c.weight_bytes()};
}

/// Transformer Engine fuses a norm into the matrix after it, unless several read its output. A
/// fused norm can be neither recomputed nor offloaded alone.
bool stands_alone(Call& c, bool is_first_norm) {
  return !c.transformer_engine() || (is_first_norm ? is_latent(c) : c.key().moe);
}

Bits norm_output_ops(Call& c, bool is_first_norm) {
  return stands_alone(c, is_first_norm) ? Bits{op::norm_output} : 0;
}

void megatron_norms(Call& c) {
  const double input = c.stream_tokens() * c.hidden() * std::max(c.norm_bytes(), c.stream_bytes());
  const double statistics = c.stream_tokens() * kFp32 * (c.norm() == Norm::layer ? 2 : 1);
  for_each_norm(c, [&](bool is_first) {
    const Bits part = is_first ? offload::attn_norm : offload::mlp_norm;
    offloadable(c, stands_alone(c, is_first) ? part : 0, [&] {
      if (!is_first) c.saved("norm input", input, op::norm_input);
      if (is_first && !input_is_checkpoint(c)) c.saved("norm input", input);
    });
    c.saved("norm statistics", statistics, op::norm_input);
    c.backward({{"gradients of the norm's output and input", 2 * normed(c)}});
  });
}

void latent_projections(Call& c) {
  const double latents = c.q_lora_rank() + c.kv_lora_rank();
  const double per_width = c.stream_tokens() * c.compute_bytes();
  c.saved("latents", (latents + c.qk_rope_head_dim()) * per_width);
  if (c.latent_norm())
    c.saved("normed latents", kept_input(c, latents * per_width), op::mla_up_proj);
}

void megatron_qkv(Call& c) {
  const AttentionSizes size = attention_sizes(c);
  const AttentionWidths width = attention_widths(c);
  const double matrix = (width.query + width.key + width.value) / c.tp() * c.hidden();
  c.scaled(attention_scale(c), [&] {
    offloadable(c, offload::qkv_linear, [&] {
      c.saved("attention input", kept_input(c, normed(c)), norm_output_ops(c, true));
      if (is_latent(c)) latent_projections(c);
    });
    c.backward({{"gradient of queries, keys and values", size.inputs()},
                {"gradient of the attention input", gathered(c)},
                weight_gradient(c, is_latent(c) ? 0 : matrix)});
    if (!is_latent(c) && c.qk_norm() != QkNorm::none) {
      c.saved("queries, keys and values before their norms", size.inputs(), op::norm_input);
    }
  });
}

void score_matrices(Call& c, const AttentionSizes& size) {
  const double scores = size.scores * c.compute_bytes();
  const double softmax_bytes =
      c.seq() <= c.fused_softmax_seq() ? c.compute_bytes() : c.softmax_bytes();
  const Bits core = op::core_attn;
  c.saved("attention probabilities", size.scores * softmax_bytes, core | op::softmax);
  c.forward({{"attention scores", scores}});
  c.backward({{"gradients of the probabilities and the scores", 2 * scores}});
  if (softmax_bytes != c.compute_bytes() && c.attention_dropout() == 0) {
    c.saved("probabilities in the compute type", scores, core | op::score_cast);
  }
  if (c.attention_dropout() > 0) {
    c.saved("attention dropout mask", size.scores * c.mask_bytes(), core | op::dropout);
    c.saved("probabilities after dropout", scores, core | op::dropout);
  }
  c.backward({{"gradient of the probabilities", scores},
              {"gradients of the attention output and the values", size.output + size.value}});
}

/// FlashAttention wants the batch first and Megatron the sequence, which for one sequence is the
/// same. cuDNN takes either.
bool transposes_output(Call& c) {
  const CudnnAttention cudnn = c.device().cudnn_attention;
  return c.micro_batch() > 1 &&
         (c.flash_attn_library() || cudnn == CudnnAttention::never ||
          (cudnn == CudnnAttention::unless_deterministic && c.deterministic()));
}

void fused_attention(Call& c, const AttentionSizes& size) {
  c.saved("attention log-sum-exp", size.rows * kFp32, op::core_attn);
  // The projection reads a copy when the output must be exchanged, quantised or transposed.
  const bool keeps_own_output = c.cp() > 1 || c.fp8() == Fp8::delayed || transposes_output(c);
  if (keeps_own_output) c.saved("the attention kernel's own output", size.output, op::core_attn);
  if (c.cp() > 1 && c.cp_algorithm() == CpAlgorithm::ring) {
    c.forward({{"partial outputs of the ring", c.cp() * size.output},
               {"keys and values received", (c.cp() - 1) * (size.key + size.value)}});
  }
  c.backward({{"the attention output and its gradient", (keeps_own_output ? 1 : 2) * size.output},
              {"gradient of queries, keys and values", size.inputs()}});
}

void megatron_attention(Call& c) {
  const bool eager = c.attention() == Attention::eager;
  const AttentionSizes size = attention_sizes(c, eager);
  const Bits rebuilt = attention_input_ops(c);
  offloadable(c, offload::core_attn, [&] {
    c.scaled(attention_scale(c), [&] {
      c.saved("queries", size.query, rebuilt);
      c.saved("keys and values", size.key + size.value, rebuilt);
      if (!is_latent(c)) return;
      // The values are a view of the up projection's output, and so keep all of it.
      c.saved("keys before their rotated part is joined",
              split_output(c, c.heads() * c.qk_nope_head_dim()), rebuilt);
    });
    eager ? score_matrices(c, size) : fused_attention(c, size);
  });
}

void megatron_projection(Call& c) {
  const double output = attention_sizes(c).output;
  c.scaled(attention_scale(c), [&] {
    offloadable(c, offload::attn_proj, [&] {
      c.saved("attention output", c.fp8() == Fp8::delayed ? kept_input(c, output) : output);
    });
  });
  c.forward({{"projected attention output", gathered(c)}});
  c.backward({{"gradient of the attention output", output},
              weight_gradient(c, attention_widths(c).output / c.tp() * c.hidden())});
  hidden_dropout_mask(c);
}

/// An MLP from its first matrix's output to its second's input.
struct Mlp {
  const char* first_output;
  const char* activation_output;
  double rows;
  double width;               ///< On this device.
  double unfused_widths = 0;  ///< Further tensors of that width, which an unfused activation keeps.
  Bits activation_ops = op::ffn_act;
  Bits offload_parts = 0;
  double matrices = 1;  ///< How many a matmul's backward makes gradients for.
};

void mlp_interior(Call& c, const Mlp& mlp) {
  const double inner = mlp.rows * mlp.width * c.compute_bytes();
  const double outer = mlp.rows * c.hidden() * c.compute_bytes();
  const double first_output = mlp_inputs(c) * inner;
  const double matrix = mlp.matrices * mlp.width * c.hidden();
  c.backward({{"gradient of the first matrix's output", first_output},
              {"gradient of the MLP's input", outer},
              weight_gradient(c, mlp_inputs(c) * matrix)});
  offloadable(c, mlp.offload_parts, [&] { c.saved(mlp.first_output, first_output); });
  c.saved("steps of an unfused activation", mlp.unfused_widths * inner, mlp.activation_ops);
  c.backward({{"gradients of the activation's output and input", inner + first_output}});
  c.saved(mlp.activation_output, kept_input(c, inner), mlp.activation_ops);
  c.forward({{"MLP output", outer}});
  c.backward({{"gradient of the activation's output", inner}, weight_gradient(c, matrix)});
}

double unfused_gate(Call& c) { return c.gated_mlp() && !c.fused_activation() ? 1 : 0; }

void megatron_mlp(Call& c) {
  // A fused norm lies inside the MLP, and is recomputed with it.
  c.saved("MLP input", kept_input(c, normed(c)),
          c.transformer_engine() ? op::mlp : op::norm_output);
  c.dropped_if(c.recomputes(op::mlp), [&] {
    mlp_interior(c, {"MLP first output", "MLP activation output", c.tokens(), c.ffn() / c.tp(),
                     unfused_gate(c)});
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
  // The routing weights scale the activation's output, so the experts' own output is not kept.
  const bool fuses_weights = c.gated_mlp() ? c.fused_activation() : c.fused_expert_activation();
  offloadable(c, offload::expert_fc1,
              [&] { c.saved("expert input", kept_input(c, rows * row_bytes)); });
  mlp_interior(
      c, {"expert first output", "expert activation output", rows, c.moe_ffn() / c.etp(),
          unfused_gate(c) + (fuses_weights ? 0 : 1), op::moe_act | op::ffn_act, offload::moe_act,
          c.moe_kernel() == MoeKernel::grouped ? c.experts() / c.ep() : 1});
  if (c.fused_permute()) return;
  const bool sorts_gathered_rows = c.moe_dispatcher() == Dispatcher::all_gather;
  c.saved("expert output, for the scatter that restores its order",
          (sorts_gathered_rows ? rows : c.stream_tokens() * c.top_k()) * row_bytes);
}

void shared_expert(Call& c) {
  mlp_interior(c, {"shared expert first output", "shared expert activation output", c.tokens(),
                   shared_ffn(c) / c.tp(), unfused_gate(c)});
  if (c.shared_expert_gate()) c.saved("shared expert output, before its gate", normed(c));
}

void megatron_moe(Call& c) {
  c.saved("router input", normed(c), op::norm_output);
  c.dropped_if(c.recomputes(op::moe), [&] {
    if (shared_ffn(c) > 0)
      c.dropped_if(c.recomputes(op::shared_experts), [&] { shared_expert(c); });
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
