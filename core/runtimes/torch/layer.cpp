// A decoder or encoder layer of an eager PyTorch model.

#include "pricing/builtins.hpp"
#include "runtimes/torch/operations.hpp"

namespace memest {
namespace {

void torch_norms(Call& c) {
  const auto stream_norm = [&](bool is_kept) {
    torch::norm(c, {c.stream_tokens(), c.hidden(), c.stream_bytes(), is_kept, true});
  };
  if (c.post_norm()) {
    c.at_point(point::after_attention, [&] { stream_norm(false); });
    return c.at_point(point::after_ffn, [&] { stream_norm(false); });
  }
  for_each_norm(c, [&](bool is_first) {
    if (is_first && torch::starts_the_graph(c)) return;
    stream_norm(is_first ? input_is_checkpoint(c) : c.parallel_residual());
  });
}

/// A projection in attention. `pending` counts gradients of the attention input that wait.
void projection(Call& c, double width, Bits targets, bool is_first, double pending) {
  torch::linear(
      c, {"attention input", c.tokens(), c.hidden(), width, targets, true, !is_first, pending});
}

void latent_path(Call& c, double latent, double outputs, Bits targets) {
  if (c.latent_norm()) torch::norm(c, {c.tokens(), latent, c.compute_bytes()});
  torch::linear(
      c, {"normed latent", c.tokens(), latent, outputs / c.tp(), targets, true, false, normed(c)});
}

void latent_qkv(Call& c, const AttentionWidths& width) {
  const double query_latent = c.q_lora_rank();
  projection(c, query_latent > 0 ? query_latent : width.query / c.tp(), target::q_proj, true,
             normed(c));
  if (query_latent > 0) latent_path(c, query_latent, width.query, target::q_proj);
  projection(c, c.kv_lora_rank() + c.qk_rope_head_dim(), target::k_proj, false,
             split_output(c, width.query));
  latent_path(c, c.kv_lora_rank(), c.heads() * c.qk_nope_head_dim() + width.value, target::v_proj);
}

void head_norm(Call& c, double width) {
  if (c.qk_norm() == QkNorm::none) return;
  const double row = c.qk_norm() == QkNorm::head ? c.head_dim() : width;
  torch::norm(c, {c.tokens() * width / row, row, c.compute_bytes()});
}

void torch_qkv(Call& c) {
  const AttentionWidths width = attention_widths(c);
  const AttentionSizes size = attention_sizes(c);
  c.scaled(attention_scale(c), [&] {
    if (is_latent(c)) return latent_qkv(c, width);
    if (c.fused_qkv()) {
      projection(c, (width.query + width.key + width.value) / c.tp(),
                 target::q_proj | target::k_proj | target::v_proj, true, 0);
    } else {
      projection(c, width.query / c.tp(), target::q_proj, true, stream(c));
      projection(c, width.key / c.tp(), target::k_proj, false, stream(c) + size.query);
      projection(c, width.value / c.tp(), target::v_proj, false, size.query + size.key);
    }
    head_norm(c, width.query / c.tp());
    head_norm(c, width.key / c.tp());
  });
}

/// A window that the sequence reaches needs a mask, which the fused kernel cannot take with
/// grouped heads.
bool needs_mask(Call& c) {
  return c.attention() == Attention::sdpa && c.key().windowed && c.seq() >= c.sliding_window();
}

/// What the values keep alive: they may be a view of a wider projection's output.
double value_storage(Call& c, const AttentionSizes& size, bool is_copied) {
  if (is_copied) return size.value;
  if (is_latent(c)) return size.value + split_output(c, c.heads() * c.qk_nope_head_dim());
  return c.fused_qkv() ? size.inputs() : size.value;
}

void attention_input(Call& c, const char* name, double bytes) {
  const Bits rebuilt = attention_input_ops(c);
  c.scaled(attention_scale(c), [&] { c.saved(name, bytes, rebuilt); });
}

void queries_and_keys(Call& c, const AttentionSizes& size, bool is_copied) {
  // Without rotation, queries and keys are views of the same output as the values.
  const bool are_views = c.fused_qkv() && !is_copied && c.rotary_fraction() == 0;
  if (!are_views) attention_input(c, "queries and keys", size.query + size.key);
}

void eager_attention(Call& c) {
  const AttentionSizes size = attention_sizes(c, true);
  const double narrow = size.scores * c.compute_bytes();
  const double wide = size.scores * std::max(c.softmax_bytes(), c.stream_bytes());
  const Bits core = op::core_attn;
  // Folding batch and heads into one dimension copies, but for a single sequence.
  const bool is_copied = c.micro_batch() > 1 || (!is_latent(c) && c.kv_heads() != c.heads());
  // Backward frees the values before it reaches the softmax, unless that is run again.
  const bool keeps_values = c.key().recompute == Recompute::selective;
  queries_and_keys(c, size, is_copied);
  if (keeps_values) attention_input(c, "values", value_storage(c, size, is_copied));
  if (c.attention_softcap()) c.saved("soft-capped scores", narrow, core | op::softmax);
  c.saved("attention probabilities", wide, core | op::softmax);
  c.backward({{"gradients of the probabilities and the scores", 2 * wide},
              {"gradient of the values", size.value}});
  if (!keeps_values) attention_input(c, "values", value_storage(c, size, is_copied));
  c.forward({{"attention scores, and their cast", wide == narrow ? narrow : narrow + wide}});
  if (c.attention_dropout() > 0)
    c.saved("attention dropout mask", size.scores * c.mask_bytes(), core | op::dropout);
  if (wide != narrow || c.attention_dropout() > 0) {
    c.saved("probabilities, cast or dropped", narrow, core | op::score_cast);
  }
  c.backward({{"gradient of the probabilities", narrow},
              {"gradients of the attention output and the values", size.output + size.value}});
}

/// Rotating part of a head joins the pieces head by head. sdpa's output takes the same order, so
/// the projection reads a copy.
bool reorders_output(Call& c) {
  return c.attention() == Attention::sdpa && (c.rotary_joined() || is_latent(c));
}

void torch_attention(Call& c) {
  if (c.attention() == Attention::eager) return eager_attention(c);
  const bool repeats =
      (needs_mask(c) || c.repeat_kv()) && !is_latent(c) && c.kv_heads() != c.heads();
  // One head repeats as a view.
  const AttentionSizes size = attention_sizes(c, repeats && c.kv_heads() > 1);
  if (needs_mask(c))
    c.saved("attention mask", c.tokens() * c.seq() * c.compute_bytes(), op::core_attn);
  const bool is_copied = repeats && c.kv_heads() > 1;
  queries_and_keys(c, size, is_copied);
  attention_input(c, "values", value_storage(c, size, is_copied));
  c.saved("attention log-sum-exp", size.rows * kFp32, op::core_attn);
  c.saved("attention output", size.output);
  // CUDA's flash kernel adds the queries' gradient up in fp32.
  c.backward({{"gradient of the attention output", size.output},
              {"gradient of queries, keys and values", attention_sizes(c, repeats).inputs()},
              {"the kernel's accumulator",
               c.device().is_accelerator ? size.query / c.compute_bytes() * kFp32 : 0}});
}

void torch_projection(Call& c) {
  const bool shares_output = c.attention() != Attention::eager && !reorders_output(c);
  const bool is_branch_end = c.hidden_dropout() == 0 && c.norms_per_layer() <= 2 && !c.post_norm();
  c.scaled(attention_scale(c), [&] {
    torch::linear(
        c, {"input of the output projection", c.tokens(), attention_widths(c).output / c.tp(),
            c.hidden(), target::o_proj, false, shares_output, 0, 1, is_branch_end});
  });
  hidden_dropout_mask(c);
}

void torch_mlp(Call& c) {
  // With one norm for both branches, attention keeps the input already.
  const bool shares_input = c.parallel_residual() && c.norms_per_layer() == 1;
  c.dropped_if(c.recomputes(op::mlp), [&] {
    torch::mlp(c, {c.tokens(), c.ffn() / c.tp(), c.fused_gate(), shares_input});
  });
  hidden_dropout_mask(c);
}

void router_steps(Call& c) {
  const double rows = c.stream_tokens();
  const double router = c.experts() * c.hidden();
  if (c.router_fp32() && c.stream_bytes() != kFp32) {
    c.saved("router weight, fp32", router * kFp32);
    if (trains_all_weights(c)) c.saved("router input, fp32", rows * c.hidden() * kFp32);
  } else {
    torch::linear(c,
                  {"router input", c.tokens(), c.hidden(), c.experts(), 0, true, false, stream(c)});
  }
  c.saved("router scores", rows * c.experts() * kFp32);
  c.saved("chosen experts", rows * c.top_k() * kInt64);
  if (c.normalize_top_k()) c.saved("chosen scores and their sum", rows * (c.top_k() + 1) * kFp32);
}

void expert_steps(Call& c) {
  const double rows = c.expert_rows();
  const double output = rows * c.hidden() * torch::expert_bytes(c);
  const double weight_bytes = std::max(c.routing_weight_bytes(), c.compute_bytes());
  const double weighted = std::max(output, rows * c.hidden() * weight_bytes);
  const bool grouped = c.moe_kernel() == MoeKernel::grouped;
  const double experts = c.experts() / c.ep();
  c.saved("indices of the rows",
          grouped ? rows * (3 * kInt64 + 1) + experts * kInt32 : rows * 2 * kInt64);
  torch::mlp(c, {rows, c.moe_ffn() / c.etp(), c.fused_expert_gate(), false, experts});
  c.saved("routing weights", rows * weight_bytes);
  c.saved("expert output, before weighting", output);
  if (!grouped) {
    c.saved("expert output, weighted", output);
    if (!trains_all_weights(c)) return;
    // Each expert's slice of the stacked weights gives a whole-sized gradient, from the first on.
    const double matrix = experts * c.hidden() * c.moe_ffn() / c.etp() * c.gradient_bytes();
    return c.backward({{"sums of the stacked experts' gradients", (mlp_inputs(c) + 1) * matrix},
                       {"one expert's gradient, of the whole stack", mlp_inputs(c) * matrix}});
  }
  c.forward({{"expert output, weighted and put back in order", 2 * weighted}});
  c.backward({{"gradients of the weighted output, in both orders", 3 * weighted}});
}

void torch_moe(Call& c) {
  c.dropped_if(c.recomputes(op::moe), [&] {
    router_steps(c);
    expert_steps(c);
    if (shared_ffn(c) == 0) return;
    const bool router_keeps_input = !c.router_fp32() || c.stream_bytes() == kFp32;
    c.dropped_if(c.recomputes(op::shared_experts), [&] {
      torch::mlp(c, {c.tokens(), shared_ffn(c) / c.tp(), c.fused_gate(), router_keeps_input});
    });
    if (!c.shared_expert_gate()) return;
    c.saved("shared expert output, before its gate", normed(c));
    if (torch::autocasts(c) && trains_all_weights(c)) c.saved("the gate's input, cast", normed(c));
  });
  hidden_dropout_mask(c);
}

}  // namespace

std::span<const Builtin> torch_layer_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(torch_norms, saved),     MEMEST_BUILTIN(torch_qkv, saved),
      MEMEST_BUILTIN(torch_attention, saved), MEMEST_BUILTIN(torch_projection, saved),
      MEMEST_BUILTIN(torch_mlp, saved),       MEMEST_BUILTIN(torch_moe, saved)};
  return builtins;
}

}  // namespace memest
