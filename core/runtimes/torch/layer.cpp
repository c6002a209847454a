// The slots of a decoder or encoder layer of an eager PyTorch model.

#include "runtimes/torch/operations.hpp"
#include "runtimes/torch/torch.hpp"

namespace memest {
namespace {

/// Nothing before the first layer is trained, so its input needs no gradient.
bool starts_the_graph(Call& c) {
  return !trains_all_weights(c) && !c.job().input_needs_gradient &&
         c.key().recompute != Recompute::full && c.is(Where::is_first_layer);
}

void torch_norms(Call& c) {
  for_each_norm(c, [&](const LayerNorm& norm) {
    if (norm.reads_layer_input && starts_the_graph(c)) return;
    torch::norm(c,
                {.type = norm.type,
                 .rows = c.stream_tokens(),
                 .width = c.hidden(),
                 .bytes = c.stream_bytes(),
                 .is_kept = norm.reads_layer_input ? input_is_checkpoint(c) : c.parallel_residual(),
                 .is_stream = true});
  });
}

void torch_qkv(Call& c) {
  c.scaled(attention_scale(c),
           [&] { torch::keep(c, c.part(Part::Slots::attention).stretch(Stretch::qkv)); });
}

void torch_attention(Call& c) {
  torch::keep(c, c.part(Part::Slots::attention).stretch(Stretch::core));
}

void torch_projection(Call& c) {
  const DescribedPart& part = c.part(Part::Slots::attention);
  c.scaled(attention_scale(c), [&] {
    torch::keep(c, part.stretch(Stretch::projection),
                torch::keeps_attention_output(c, core_of(part).heads));
  });
  hidden_dropout_mask(c);
}

/// With one norm for both branches, attention keeps the input already.
bool shares_input(Call& c) { return c.parallel_residual() && c.norms_per_layer() == 1; }

void torch_mlp(Call& c) {
  torch::keep(c, c.part(Part::Slots::mlp).operations, shares_input(c));
  hidden_dropout_mask(c);
}

bool widens_router(Call& c) { return c.router_fp32() && c.stream_bytes() != kFp32; }

void router_steps(Call& c, const Operation& route, bool input_is_kept) {
  const double rows = c.stream_tokens();
  if (widens_router(c)) {
    c.saved("router weight, fp32", route.inputs * route.outputs * kFp32);
    if (trains_all_weights(c)) c.saved("router input, fp32", rows * route.inputs * kFp32);
  } else {
    torch::linear(c, route, {.input_is_kept = input_is_kept, .waiting = stream(c)});
  }
  const double scored = route.scores == Scores::chosen ? c.top_k() : route.outputs;
  c.saved("router scores",
          rows * scored * (route.scores == Scores::narrow ? c.compute_bytes() : kFp32));
  c.saved("chosen experts", rows * c.top_k() * kInt64);
  if (c.normalize_top_k()) c.saved("chosen scores and their sum", rows * (c.top_k() + 1) * kFp32);
}

/// The tokens are repeated for each expert, and scaled by scores of which most are zero.
void steps_on_all_rows(Call& c, Operations routed) {
  const Shape first = shape_of(c, routed.front());
  const double input = first.rows * first.inputs * c.compute_bytes();
  c.saved("tokens, repeated for each expert", input);
  c.saved("routing weights", first.rows * c.compute_bytes());
  c.backward({{"gradients of the scaled tokens and of their two factors", 3 * input}});
  torch::keep(c, routed);
  c.forward({{"output of every expert", input}});
}

void expert_steps(Call& c, Operations routed) {
  if (routed.front().takes_all_rows) return steps_on_all_rows(c, routed);
  const Shape last = shape_of(c, routed.back());
  const double rows = last.rows;
  const double output = rows * last.outputs * torch::element_bytes(c, true);
  const double weight_bytes = std::max(c.routing_weight_bytes(), c.compute_bytes());
  const double weighted = std::max(output, rows * last.outputs * weight_bytes);
  const bool grouped = c.moe_kernel() == MoeKernel::grouped;
  c.saved("indices of the rows",
          grouped ? rows * (3 * kInt64 + 1) + last.copies * kInt32 : rows * 2 * kInt64);
  torch::keep(c, routed);
  c.saved("routing weights", rows * weight_bytes);
  c.saved("expert output, before weighting", output);
  if (!grouped) {
    c.saved("expert output, weighted", output);
    if (!trains_all_weights(c)) return;
    // Each expert's slice of the stacked weights gives a whole-sized gradient, from the first on.
    const double first =
        shape_of(c, as_one_matrix(routed.first(parallel_matrices(routed)))).weights();
    return c.backward(
        {{"sums of the stacked experts' gradients", (first + last.weights()) * c.gradient_bytes()},
         {"one expert's gradient, of the whole stack", first * c.gradient_bytes()}});
  }
  c.forward({{"expert output, weighted and put back in order", 2 * weighted}});
  c.backward({{"gradients of the weighted output, in both orders", 3 * weighted}});
}

void torch_moe(Call& c) {
  const DescribedPart& part = c.part(Part::Slots::experts);
  const Operation& route = *part.find(Operation::Type::route);
  const Operations shared = part.stretch(Stretch::shared);
  const Operations narrowing = part.stretch(Stretch::into_latent);
  const bool shared_leads = route.follows_shared && !shared.empty();
  c.dropped_if(c.recomputes(op::moe), [&] {
    if (shared_leads) torch::keep(c, shared);
    router_steps(c, route, shared_leads || shares_input(c));
    torch::keep(c, narrowing, shared_leads || !widens_router(c));
    expert_steps(c, part.stretch(Stretch::routed));
    torch::keep(c, part.stretch(Stretch::from_latent));
    if (!shared_leads) torch::keep(c, shared, !widens_router(c) || !narrowing.empty());
    if (shared.empty() || !c.shared_expert_gate()) return;
    c.saved("shared expert output, before its gate", normed(c));
    if (autocasts(c) && trains_all_weights(c)) c.saved("the gate's input, cast", normed(c));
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
