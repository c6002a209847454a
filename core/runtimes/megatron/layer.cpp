// The slots of a Megatron-Core layer. Where its kernels span operations, a slot prices them whole.

#include "runtimes/megatron/megatron.hpp"
#include "runtimes/megatron/operations.hpp"

namespace memest {
namespace {

using megatron::kept_input;
using megatron::offloadable;

template <class Body>
void graphable(Call& c, Bits parts, Body body) {
  c.graphed_if(megatron::is_graphed(c, parts), body);
}

void stream_norm(Call& c, const LayerNorm& norm) {
  const double input = c.stream_tokens() * c.hidden() * std::max(c.norm_bytes(), c.stream_bytes());
  const bool serves_mlp = norm.serves != nullptr && (norm.serves->slots == Part::Slots::mlp ||
                                                     norm.serves->slots == Part::Slots::experts);
  const Bits part = serves_mlp ? offload::mlp_norm : offload::attn_norm;
  offloadable(c, megatron::norm_stands_alone(c, norm.serves) ? part : 0, [&] {
    if (!norm.reads_layer_input) c.saved("norm input", input, op::norm_input);
    if (norm.reads_layer_input && !input_is_checkpoint(c)) c.saved("norm input", input);
  });
  c.saved("norm statistics", c.stream_tokens() * kFp32 * (subtracts_mean(norm.type) ? 2 : 1),
          op::norm_input);
  c.backward({{"gradients of the norm's output and input", 2 * normed(c)}});
}

/// A graph's outputs stay in its pool until its backward. The next layer's graph reads a copy.
void output_of_graph(Call& c) {
  if (c.kind().parts.empty() ||
      !megatron::is_graphed(c, megatron::graph_of(c, c.kind().parts.back().part))) {
    return;
  }
  c.graphed_if(true, [&] { c.saved("output of the layer's graph", between_layers(c)); });
}

void megatron_norms(Call& c) {
  output_of_graph(c);
  for_each_norm(c, [&](const LayerNorm& norm) {
    const Bits served = megatron::graph_of(c, norm.serves);
    graphable(c, served == graph::moe ? served | graph::moe_router : served,
              [&] { stream_norm(c, norm); });
  });
}

void latents(Call& c, const Heads& heads, bool are_normed) {
  const double per_width = c.stream_tokens() * c.compute_bytes();
  c.saved("latents", (heads.latents + heads.key_size - heads.plain_size) * per_width);
  if (are_normed)
    c.saved("normed latents", kept_input(c, heads.latents * per_width), op::mla_up_proj);
}

/// The projections are one kernel, and the norms of queries and keys read views of its output.
void joint_projection(Call& c) {
  const DescribedPart& part = c.part(Part::Slots::attention);
  const Operations steps = part.stretch(Stretch::qkv);
  const Heads& heads = core_of(part).heads;
  const AttentionSizes size = attention_sizes(c, heads);
  const bool has_norms = part.find(Operation::Type::norm) != nullptr;
  const double matrix =
      heads.is_latent()
          ? 0
          : shape_of(c, as_one_matrix(steps.first(parallel_matrices(steps)))).weights();
  c.scaled(attention_scale(c), [&] {
    offloadable(c, steps.front().offloaded_by, [&] {
      c.saved("attention input", kept_input(c, normed(c)),
              megatron::norm_stands_alone(c, part.part) ? Bits{op::norm_output} : 0);
      if (heads.is_latent()) latents(c, heads, has_norms);
    });
    c.backward({{"gradient of queries, keys and values", size.inputs()},
                {"gradient of the attention input", gathered(c)},
                megatron::weight_gradient(c, matrix)});
    // Ranks that share a key-value head gather the whole output, and each cuts out its part.
    if (!heads.is_latent() && heads.key_value_count < c.tp()) {
      const double whole = c.tokens() * c.compute_bytes() *
                           (heads.count * heads.key_size +
                            heads.key_value_count * (heads.key_size + heads.value_size));
      c.forward({{"queries, keys and values of all ranks", whole}});
      c.backward({{"gradient of the queries, keys and values of all ranks", whole}});
    }
    if (!heads.is_latent() && has_norms)
      c.saved("queries, keys and values before their norms", size.inputs(), op::norm_input);
  });
  for (const Operation& step : steps) c.own_tensors(step);
}

void megatron_qkv(Call& c) {
  graphable(c, graph::attn, [&] { joint_projection(c); });
}

void megatron_attention(Call& c) {
  graphable(c, graph::attn,
            [&] { megatron::keep(c, c.part(Part::Slots::attention).stretch(Stretch::core)); });
}

void megatron_projection(Call& c) {
  const Operations projection = c.part(Part::Slots::attention).stretch(Stretch::projection);
  graphable(c, graph::attn, [&] {
    c.scaled(attention_scale(c), [&] { megatron::keep(c, projection); });
    hidden_dropout_mask(c);
  });
}

void megatron_mlp(Call& c) {
  graphable(c, graph::mlp, [&] {
    megatron::keep(c, c.part(Part::Slots::mlp).operations);
    hidden_dropout_mask(c);
  });
}

void router(Call& c, const Operation& route) {
  const double choices = c.stream_tokens() * route.outputs;
  const double width = c.router_fp32() ? kFp32 : c.compute_bytes();
  c.saved("router logits and scores", choices * (width + kFp32));
  c.saved("routing map and probabilities", choices * (1 + width));
  if (c.normalize_top_k()) {
    c.saved("chosen scores and their sum", c.stream_tokens() * (c.top_k() + 1) * kFp32);
  }
}

void unsorting(Call& c) {
  if (c.fused_permute()) return;
  const bool sorts_gathered_rows = c.moe_dispatcher() == Dispatcher::all_gather;
  const double rows = sorts_gathered_rows ? c.expert_rows() : c.stream_tokens() * c.top_k();
  c.saved("expert output, for the scatter that restores its order",
          rows * routed_width(c) * c.compute_bytes());
}

/// A graph that ends at the router hands these on, and they stay in its pool until its backward.
void outputs_of_router_graph(Call& c, bool has_shared) {
  if (megatron::is_graphed(c, graph::moe) || !megatron::is_graphed(c, graph::moe_router)) return;
  c.saved("shared expert output, in its graph", has_shared ? normed(c) : 0);
  if (megatron::is_graphed(c, graph::moe_preprocess) &&
      c.moe_dispatcher() == Dispatcher::all_to_all) {
    c.saved("sorted rows, in their graph",
            c.stream_tokens() * c.top_k() * routed_width(c) * c.compute_bytes());
  }
}

void before_dispatch(Call& c, const DescribedPart& part) {
  const Operations shared = part.stretch(Stretch::shared);
  c.saved("router input", normed(c), op::norm_output);
  c.dropped_if(c.recomputes(op::moe), [&] {
    megatron::keep_but_input(c, shared);
    if (!shared.empty() && c.shared_expert_gate())
      c.saved("shared expert output, before its gate", normed(c), op::shared_experts);
    router(c, *part.find(Operation::Type::route));
    outputs_of_router_graph(c, !shared.empty());
  });
}

void from_dispatch(Call& c, const DescribedPart& part) {
  c.dropped_if(c.recomputes(op::moe), [&] {
    megatron::keep(c, part.stretch(Stretch::routed));
    unsorting(c);
    for (const Operation& matrix : part.stretch(Stretch::from_latent))
      c.saved(matrix.input_name, c.stream_tokens() * matrix.inputs * c.compute_bytes());
  });
  hidden_dropout_mask(c);
}

void megatron_moe(Call& c) {
  const DescribedPart& part = c.part(Part::Slots::experts);
  graphable(c, graph::moe | graph::moe_router, [&] { before_dispatch(c, part); });
  graphable(c, graph::moe, [&] { from_dispatch(c, part); });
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
