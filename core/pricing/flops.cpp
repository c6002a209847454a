// Forward FLOPs of one micro-batch on one device. A multiply and an add count as two.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

/// Per row, of the layer's matrices that are split this way.
double flops_per_row(Call& c, Split split) {
  double flops = 0;
  c.kind().for_each(Operation::Type::linear, [&](const Operation& matrix) {
    if (matrix.split != split) return;
    const double ranks = split == Split::routed ? c.etp() : c.tp();
    const double rows = matrix.takes_all_rows ? c.experts() / c.top_k() : 1;
    flops += 2 * rows * matrix.inputs * matrix.outputs / (matrix.cut == Cut::none ? 1 : ranks);
  });
  return flops;
}

void router_flops(Call& c) {
  c.kind().for_each(Operation::Type::route, [&](const Operation& router) {
    c.work("router", 2 * c.stream_tokens() * router.inputs * router.outputs);
  });
}

void balanced_expert_flops(Call& c) {
  c.work("routed experts", c.balanced_expert_rows() * flops_per_row(c, Split::routed));
}

void imbalanced_expert_flops(Call& c) {
  c.work("routed experts", c.expert_rows() * flops_per_row(c, Split::routed));
}

void shared_expert_flops(Call& c) {
  c.work("shared experts", c.tokens() * flops_per_row(c, Split::shared));
}

}  // namespace

std::span<const Builtin> flop_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(router_flops, flops), MEMEST_BUILTIN(balanced_expert_flops, flops),
      MEMEST_BUILTIN(imbalanced_expert_flops, flops), MEMEST_BUILTIN(shared_expert_flops, flops)};
  return builtins;
}

}  // namespace memest
