// PyTorch's FSDP1. Each layer is one flat weight, and the embedding and the output layer form the
// root's. Gradients are reduced in the compute type.

#include "runtimes/sharding/fsdp.hpp"
#include "runtimes/sharding/schemes.hpp"

namespace memest {
namespace {

class Fsdp1 : public Scheme {
 public:
  Fsdp1() : Scheme({.casts_whole_model = true, .counts_steps = true}) {}

  void gradients(Call& c) const override;
  void block_buffers(Call& c) const override;
  void optimizer_step(Call& c) const override;

  /// The weights are views of the flat one, so their gradients wait until the unit has them all.
  void new_gradient(Call& c, double weights) const override {
    c.emit("whole gradients, before their reduction",
           c.key().role == Role::layer ? Life::until_block_end : Life::until_chunk_end,
           weights * new_gradient_bytes(c), Category::all_gather);
  }
  double new_gradient_bytes(Call& c) const override { return c.compute_bytes(); }
};

/// `zero_grad` clears only the views, so the flat gradient lasts until the next step starts.
void Fsdp1::gradients(Call& c) const {
  const fsdp::Unit unit = fsdp::unit_of_block(c);
  const bool is_whole = c.pp() > 1 || fsdp::accumulates_whole(c);
  if (is_whole) fsdp::accumulated_gradients(c, unit.gradients);
  if (c.offload_params()) return Scheme::gradients(c);
  if (!is_whole && c.micro_batches() > 1) return c.held("gradients", unit.reduced);
  c.emit("gradients", Life::between_steps, unit.reduced);
  if (!is_whole && c.key().role == Role::layer)
    c.last_if(true, [&] { c.emit("gradients", Life::until_chunk_end, unit.reduced); });
}

void Fsdp1::block_buffers(Call& c) const {
  const fsdp::Unit unit = fsdp::unit_of_block(c);
  if (c.key().role != Role::layer)
    return c.emit("gathered weights of the root", Life::during_passes, unit.gathered);
  if (fsdp::accumulates_whole(c) && !c.reshard_after_forward()) {
    c.emit("gathered weights", Life::during_passes, unit.gathered);
  } else {
    fsdp::gathered_layer(c, unit);
  }
  c.backward({{"the unit's gradients, joined into a flat one", unit.gradients}});
}

void Fsdp1::optimizer_step(Call& c) const {
  fsdp::Unit root;
  for (const BlockRun& run : c.stage()) {
    if (run.block->key.role != Role::layer) root.add(c, run.block->parameters);
  }
  const double copies = fsdp::accumulates_whole(c) ? 3 : 2;
  // The root's shard is counted among the gradients, but unless it is added to, is yet to be made.
  const bool has_shard = c.offload_params() || (c.micro_batches() > 1 && c.sync_each_batch());
  const double bytes = root.gathered + copies * root.gradients - (has_shard ? 0 : root.reduced);
  fsdp::last_reduction_or_step(
      c, {"the root's weights, its gradients and their flat copy", std::max(0.0, bytes)});
}

}  // namespace

const Scheme& fsdp1_scheme() {
  static const Fsdp1 scheme;
  return scheme;
}

}  // namespace memest
