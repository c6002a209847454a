// Weights, gradients and optimizer state, from what a block's params slot gave.

#include "formulas/builtins.hpp"
#include "formulas/shapes.hpp"

namespace memest {
namespace {

/// Elements on one device, of the dense weights and of the routed experts.
struct Elements {
  double dense;
  double experts;
};

Elements elements(Call& c, double ParameterGroup::*which, bool sharded) {
  const auto [dense, experts] = parameter_groups(c, c.parameters());
  return {std::ceil(dense.*which / (sharded ? dense.shard : 1)),
          std::ceil(experts.*which / (sharded ? experts.shard : 1))};
}

void weights(Call& c) {
  const auto [dense, experts] =
      elements(c, &ParameterGroup::local, c.sharding() >= Sharding::zero3);
  const Life life = c.offload_params() ? Life::on_host : Life::held;
  c.emit("weights", life, dense * c.weight_bytes());
  c.emit("expert weights", life, experts * c.weight_bytes());
}

void gradients(Call& c) {
  const auto [dense, experts] = elements(c, &ParameterGroup::trainable, c.shard_gradients());
  const Life life = c.offload_params() ? Life::on_host : Life::gradient;
  c.emit("gradients", life, dense * c.gradient_bytes());
  c.emit("expert gradients", life, experts * c.gradient_bytes());
}

void optimizer_state(Call& c) {
  const auto [dense, experts] = elements(c, &ParameterGroup::trainable, true);
  const Life life = c.offload_optimizer() ? Life::on_host : Life::held;
  c.emit("master weights", life, (dense + experts) * c.master_bytes());
  if (c.optimizer() == Optimizer::sgd) {
    c.emit("momentum", life, (dense + experts) * c.moment_bytes());
  } else {
    c.emit("Adam moments", life, 2 * (dense + experts) * c.moment_bytes());
  }
}

void optimizer_temporaries(Call& c) {
  if (c.optimizer() != Optimizer::adamw_foreach || c.offload_optimizer()) return;
  double updated = 0;
  for (const auto& [block, count] : c.stage()) {
    const auto [dense, experts] = parameter_groups(c, block->parameters);
    updated += count * (dense.trainable / dense.shard + experts.trainable / experts.shard);
  }
  c.emit("square roots of the second moments", Life::update_temp, updated * c.moment_bytes());
}

}  // namespace

std::span<const Builtin> state_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(weights, held), MEMEST_BUILTIN(gradients, gradient),
      MEMEST_BUILTIN(optimizer_state, held), MEMEST_BUILTIN(optimizer_temporaries, update_temp)};
  return builtins;
}

}  // namespace memest
