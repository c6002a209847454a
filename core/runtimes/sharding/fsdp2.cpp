// PyTorch's FSDP2. Each layer is a unit, and the embedding and the output layer form the root.

#include "pricing/optimizer.hpp"
#include "pricing/shapes.hpp"
#include "runtimes/sharding/schemes.hpp"

namespace memest {
namespace {

/// Bytes of one FSDP unit.
struct Unit {
  double gathered = 0;      ///< Its weights, whole, in the compute type.
  double gradients = 0;     ///< Its gradients as backward makes them.
  double reduce_input = 0;  ///< Their copy, laid out for the reduce-scatter.
  double reduced = 0;

  void add(Call& c, const std::vector<Parameter>& parameters) {
    const auto [dense, experts] = parameter_groups(c, parameters);
    for (const ParameterGroup& group : {dense, experts}) {
      gathered += group.local * c.compute_bytes();
      gradients += group.trainable * c.compute_bytes();
      reduce_input += group.trainable * c.gradient_bytes();
      reduced += group.trainable / group.shard * c.gradient_bytes();
    }
  }
};

/// A layer's neighbours are taken to be of its own size.
void fsdp_layer(Call& c, const Unit& unit) {
  const bool is_first = c.is(Where::is_first_layer);
  const bool is_last = c.is(Where::is_last_layer);
  const bool reshards = c.reshard_after_forward();
  // The copy into the reduce-scatter's input comes after this layer's weights and the later
  // layer's input are freed, so it is the peak only where there was no later layer.
  if (is_last) {
    c.backward({{"reduce-scatter input, beyond the weights it replaces",
                 std::max(0.0, unit.reduce_input - unit.gathered)}});
  } else {
    c.emit("the later layer's reduce-scatter input", Life::backward_buffer, unit.reduce_input);
  }
  if (is_first && !is_last) {
    c.last_if(true, [&] {
      c.emit("the first layer's reduce-scatter input", Life::until_chunk_end, unit.reduce_input);
    });
  }
  // The last layer is gathered again as soon as backward starts.
  c.emit("gathered weights", reshards && !is_last ? Life::buffer : Life::saved, unit.gathered);
  c.emit("all-gather buffer", Life::forward_buffer, unit.gathered);
  if (reshards && !is_first)
    c.emit("the earlier layer's weights, prefetched", Life::backward_buffer, unit.gathered);
}

class Fsdp2 : public Scheme {
 public:
  Fsdp2() : Scheme({.casts_whole_model = true, .counts_steps = true}) {}

  void gradients(Call& c) const override {
    c.last_if(c.key().role != Role::layer, [&] { Scheme::gradients(c); });
  }
  void block_buffers(Call& c) const override;
  void optimizer_step(Call& c) const override;

  /// A layer's gradients are reduced when its backward ends, and the root's at the very end.
  void new_gradient(Call& c, double weights) const override {
    c.emit("whole gradients, before their reduction",
           c.key().role == Role::layer ? Life::until_block_end : Life::until_chunk_end,
           weights * new_gradient_bytes(c), Category::all_gather);
  }
  double new_gradient_bytes(Call& c) const override { return c.compute_bytes(); }
};

void Fsdp2::block_buffers(Call& c) const {
  Unit unit;
  unit.add(c, c.parameters());
  if (c.pp() > 1) {
    // A pipeline reduces once, after its last micro-batch.
    c.emit("whole gradients, added up over micro-batches", Life::during_passes, unit.reduce_input);
    c.emit("gathered weights", c.reshard_after_forward() ? Life::buffer : Life::during_passes,
           unit.gathered);
    return c.emit("all-gather buffer", Life::buffer, unit.gathered);
  }
  if (c.key().role == Role::layer) return fsdp_layer(c, unit);
  c.emit("gathered weights of the root", Life::during_passes, unit.gathered);
}

/// The root is reduced last, when nothing else of backward is left, and before the update.
void Fsdp2::optimizer_step(Call& c) const {
  Unit root;
  for (const BlockRun& run : c.stage()) {
    if (run.block->key.role != Role::layer) root.add(c, run.block->parameters);
  }
  // The reduced gradient is among the gradients already, unless it is added to an earlier one.
  const double beside = c.micro_batches() > 1 ? std::max(root.gradients, root.reduced)
                                              : root.gradients - root.reduced;
  const double reducing = root.reduce_input + std::max(0.0, beside);
  optimizer_stage_state(c);
  if (optimizer_step_bytes(c) > reducing) return optimizer_step_tensors(c);
  c.emit("the root's whole gradients and their reduce-scatter input", Life::update_temp, reducing,
         Category::all_gather);
}

}  // namespace

const Scheme& fsdp2_scheme() {
  static const Fsdp2 scheme;
  return scheme;
}

}  // namespace memest
