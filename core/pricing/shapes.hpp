#pragma once

#include "pricing/call.hpp"

// Sizes that the formulas of every runtime are written in. All are for one device.

namespace memest {

constexpr double kFp32 = 4;
constexpr double kInt32 = 4;
constexpr double kInt64 = 8;

/// The points of a layer where its norms stand; the first norm comes before them all.
namespace point {
constexpr std::size_t after_attention = 1;
constexpr std::size_t after_ffn = 2;
}  // namespace point

/// Bytes of the residual stream.
inline double stream(Call& c) { return c.stream_tokens() * c.hidden() * c.stream_bytes(); }
/// Bytes of a norm's output: the stream in the compute type.
inline double normed(Call& c) { return c.stream_tokens() * c.hidden() * c.compute_bytes(); }
/// The same for every token, once sequence parallelism has gathered it.
inline double gathered(Call& c) { return c.tokens() * c.hidden() * c.compute_bytes(); }
/// Bytes of a projection's output of this width, split over tp.
inline double split_output(Call& c, double width) {
  return c.tokens() * width / c.tp() * c.compute_bytes();
}
/// Logits, as a count.
inline double logits(Call& c) { return c.tokens() * c.vocab_rows() / c.vocab_ranks(); }

/// Bytes per element of an FP8 tensor, with its share of the scales.
inline double fp8_bytes(Call& c) {
  if (c.fp8() == Fp8::blockwise) return 1 + kFp32 / 128;
  return c.fp8() == Fp8::mxfp8 ? 1 + 1.0 / 32 : 1;
}

inline double blas_workspace(Call& c) {
  return c.job().is_set(Field::blas_workspace) ? c.blas_workspace() : c.device().blas_workspace;
}

inline double embedding_width(Call& c) {
  return c.embedding_width() > 0 ? c.embedding_width() : c.hidden();
}
inline bool has_adapter(Call& c, Bits targets) {
  return c.lora_rank() > 0 && targets != 0 &&
         (c.lora_targets() & (targets | target::all_linear)) != 0;
}
inline bool trains_all_weights(Call& c) { return !c.freeze() && c.lora_rank() == 0; }
inline bool is_latent(Call& c) { return c.kv_lora_rank() > 0; }
inline double mlp_inputs(Call& c) { return c.gated_mlp() ? 2 : 1; }
inline double shared_ffn(Call& c) { return std::round(c.shared_experts() * c.moe_ffn()); }
/// MemEst's `n_attMM`, as a factor.
inline double attention_scale(Call& c) { return c.attention_matmuls() / 4; }

/// Widths of attention's tensors over all heads.
struct AttentionWidths {
  double query, key, value, output;
};
inline AttentionWidths attention_widths(Call& c) {
  if (is_latent(c)) {
    const double query = c.heads() * (c.qk_nope_head_dim() + c.qk_rope_head_dim());
    const double value = c.heads() * c.v_head_dim();
    return {query, query, value, value};
  }
  const double key = c.kv_heads() * c.head_dim();
  return {c.heads() * c.head_dim(), key, key, c.heads() * c.head_dim()};
}

/// Bytes of attention's tensors, and two counts.
struct AttentionSizes {
  double query, key, value, output;
  double rows;    ///< One for each token and head.
  double scores;  ///< The whole score matrix.

  double inputs() const { return query + key + value; }
};
/// With `repeat_kv`, keys and values are repeated to one for each query head.
inline AttentionSizes attention_sizes(Call& c, bool repeat_kv = false) {
  const AttentionWidths width = attention_widths(c);
  double copies = 1;
  if (!is_latent(c)) copies = std::max(1.0, (repeat_kv ? c.heads() : c.tp()) / c.kv_heads());
  const double rows = c.tokens() * c.heads() / c.tp();
  return {split_output(c, width.query),
          split_output(c, width.key * copies),
          split_output(c, width.value * copies),
          split_output(c, width.output),
          rows,
          rows * c.seq()};
}

/// Under full recompute the layer's input is kept already, as the checkpoint.
inline bool input_is_checkpoint(Call& c) {
  return c.key().recompute == Recompute::full || c.recomputes(op::all_but_matmuls);
}

/// Calls `norm(is_first)` for each of a layer's norms, at its place in the layer.
template <class PriceNorm>
void for_each_norm(Call& c, PriceNorm norm) {
  const auto count = static_cast<int>(c.norms_per_layer());
  if (count > 0) norm(true);
  for (int index = 1; index < count; ++index) {
    const bool is_last_of_many = count > 2 && index == count - 1;
    c.at_point(is_last_of_many ? point::after_ffn : point::after_attention, [&] { norm(false); });
  }
}

/// The switches that recompute queries, keys and values.
inline Bits attention_input_ops(Call& c) {
  return op::attn_inputs | (is_latent(c) ? Bits{op::mla_up_proj} : 0);
}

inline void hidden_dropout_mask(Call& c) {
  if (c.hidden_dropout() == 0) return;
  c.saved("hidden dropout mask", c.stream_tokens() * c.hidden() * c.mask_bytes(), op::dropout);
}

/// Parameters of a block that shard alike.
struct ParameterGroup {
  double local = 0;
  double trainable = 0;
  double shard = 1;
};
struct ParameterGroups {
  ParameterGroup dense;
  ParameterGroup experts;
};
/// FSDP cuts each tensor along its first dimension, padded to a multiple of the ranks.
inline double padded_for_fsdp(const Parameter& parameter, double ranks) {
  const double rows = parameter.outputs > 0 ? parameter.outputs : parameter.local;
  return parameter.local / rows * std::ceil(rows / ranks) * ranks;
}

inline ParameterGroups parameter_groups(Call& c, const std::vector<Parameter>& parameters) {
  ParameterGroups groups{{.shard = c.dense_shard()}, {.shard = c.expert_shard()}};
  const bool pads = c.sharding() == Sharding::fsdp;
  for (const Parameter& parameter : parameters) {
    ParameterGroup& group = parameter.split == Life::routed ? groups.experts : groups.dense;
    const double local = pads ? padded_for_fsdp(parameter, group.shard) : parameter.local;
    group.local += local;
    if (parameter.trainable) group.trainable += local;
  }
  return groups;
}

}  // namespace memest
