// Forward FLOPs of one micro-batch on one device. A multiply and an add count as two.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

double mlp_flops_per_row(Call& c, double width) {
  return 2 * (mlp_inputs(c) + 1) * c.hidden() * width;
}

void router_flops(Call& c) {
  c.emit("router", Life::flops, 2 * c.stream_tokens() * c.hidden() * c.experts());
}

void balanced_expert_flops(Call& c) {
  c.emit("routed experts", Life::flops,
         c.balanced_expert_rows() * mlp_flops_per_row(c, c.moe_ffn() / c.etp()));
}

void imbalanced_expert_flops(Call& c) {
  c.emit("routed experts", Life::flops,
         c.expert_rows() * mlp_flops_per_row(c, c.moe_ffn() / c.etp()));
}

void shared_expert_flops(Call& c) {
  c.emit("shared experts", Life::flops, c.tokens() * mlp_flops_per_row(c, shared_ffn(c) / c.tp()));
}

}  // namespace

std::span<const Builtin> flop_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(router_flops, flops), MEMEST_BUILTIN(balanced_expert_flops, flops),
      MEMEST_BUILTIN(imbalanced_expert_flops, flops), MEMEST_BUILTIN(shared_expert_flops, flops)};
  return builtins;
}

}  // namespace memest
