// The buffers of data, tensor, context and expert parallelism.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

/// Only a part that is kept over more ranks than it is computed over is reduce-scattered.
void gradients_in_transit(Call& c) {
  if (!c.shard_gradients()) return;
  const auto [dense, experts] = parameter_groups(c, c.parameters());
  double computed = 0;
  double reduced = 0;
  for (const ParameterGroup& group : {dense, experts}) {
    if (group.shard == 1) continue;
    computed += group.trainable * c.gradient_bytes();
    reduced += group.trainable / group.shard * c.gradient_bytes();
  }
  c.emit("whole gradient, before its reduction", Life::backward_buffer, computed);
  if (c.key().role == Role::layer) {
    c.emit("the later layer's gradient, being reduced", Life::backward_buffer, computed);
  }
  if (c.micro_batches() > 1) {
    c.emit("reduced gradient, waiting to be added", Life::backward_buffer, reduced);
  }
}

/// The block's weights as they are used, where the stored ones cannot serve.
double working_weights(Call& c, double element_bytes) {
  const auto [dense, experts] = parameter_groups(c, c.parameters());
  const bool copies_all = c.offload_params() || c.weight_bytes() != element_bytes;
  double count = 0;
  for (const ParameterGroup& group : {dense, experts}) {
    if (copies_all || (shards_weights(c.sharding()) && group.shard > 1)) count += group.local;
  }
  return count * element_bytes;
}

void sharded_state_buffers(Call& c) { weight_buffers(c, c.compute_bytes()); }

void sequence_gather_buffer(Call& c) {
  if (c.sp() > 1) c.emit("sequence gathered over tp", Life::buffer, gathered(c));
}

void context_exchange(Call& c, const AttentionSizes& size) {
  const double keys_and_values = size.key + size.value;
  switch (c.cp_algorithm()) {
    case CpAlgorithm::ring:
      c.emit("keys and values on the ring", Life::buffer, 2 * keys_and_values);
      c.emit("their gradients on the ring", Life::backward_buffer, 2 * keys_and_values);
      break;
    case CpAlgorithm::all_gather:
      c.emit("gathered keys and values", Life::buffer, c.cp() * keys_and_values);
      c.emit("their gradients", Life::backward_buffer, c.cp() * keys_and_values);
      break;
    case CpAlgorithm::all_to_all:
      c.emit("queries, keys and values being exchanged", Life::buffer, size.inputs());
      break;
  }
}

void context_buffers(Call& c) {
  if (c.cp() == 1) return;
  c.kind().for_each(Operation::Type::attention, [&](const Operation& core) {
    context_exchange(c, attention_sizes(c, core.heads));
  });
}

void expert_buffers(Call& c) {
  if (!c.key().has_experts()) return;
  c.include(c.job().tokens_per_expert().is_null() ? Slot::ep_balanced : Slot::ep_imbalanced);
}

void exchange(Call& c, double rows) {
  if (c.ep() * c.etp() == 1) return;
  c.emit("rows on their way to or from the experts", Life::buffer,
         rows * routed_width(c) * c.compute_bytes());
}
void balanced_expert_buffers(Call& c) { exchange(c, c.balanced_expert_rows()); }
void imbalanced_expert_buffers(Call& c) { exchange(c, c.expert_rows()); }

}  // namespace

void weight_buffers(Call& c, double element_bytes) {
  const double weights = working_weights(c, element_bytes);
  if (!c.reshard_after_forward()) {
    c.emit("gathered or cast weights", Life::during_passes, weights);
  } else {
    c.emit("gathered or cast weights", Life::buffer, weights);
    if (c.key().role == Role::layer) c.emit("the next layer's, prefetched", Life::buffer, weights);
  }
  gradients_in_transit(c);
}

std::span<const Builtin> communication_builtins() {
  static constexpr std::array builtins = {MEMEST_BUILTIN(sharded_state_buffers, buffer),

                                          MEMEST_BUILTIN(sequence_gather_buffer, buffer),
                                          MEMEST_BUILTIN(context_buffers, buffer),
                                          MEMEST_BUILTIN(expert_buffers, buffer),
                                          MEMEST_BUILTIN(balanced_expert_buffers, buffer),
                                          MEMEST_BUILTIN(imbalanced_expert_buffers, buffer)};
  return builtins;
}

}  // namespace memest
