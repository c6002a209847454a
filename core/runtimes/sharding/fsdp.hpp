#pragma once

#include "pricing/optimizer.hpp"
#include "pricing/shapes.hpp"

// What the two versions of FSDP share.

namespace memest::fsdp {

/// Bytes of one FSDP unit.
struct Unit {
  double gathered = 0;   ///< Its weights, whole, in the compute type.
  double gradients = 0;  ///< Its gradients as backward makes them.
  double reduced = 0;    ///< This rank's shard of those.
  double trained = 0;    ///< Elements, not bytes.

  void add(Call& c, const std::vector<Parameter>& parameters) {
    const auto [dense, experts] = parameter_groups(c, parameters);
    for (const ParameterGroup& group : {dense, experts}) {
      gathered += group.local * c.compute_bytes();
      gradients += group.trainable * c.compute_bytes();
      reduced += group.trainable / group.shard * c.gradient_bytes();
      trained += group.trainable;
    }
  }
};

inline Unit unit_of_block(Call& c) {
  Unit unit;
  unit.add(c, c.parameters());
  return unit;
}

/// Under `no_sync`, only the last micro-batch is reduced.
inline bool accumulates_whole(Call& c) { return !c.sync_each_batch() && c.micro_batches() > 1; }

inline void accumulated_gradients(Call& c, double bytes) {
  c.emit("whole gradients, added up over micro-batches", Life::during_passes, bytes);
}

/// A layer's weights. Its neighbours are taken to be of its own size.
inline void gathered_layer(Call& c, const Unit& unit) {
  // The last layer is gathered again as soon as backward starts.
  const bool is_freed = c.reshard_after_forward() && !c.is(Where::is_last_layer);
  c.emit("gathered weights", is_freed ? Life::buffer : Life::saved, unit.gathered);
  if (c.reshard_after_forward() && !c.is(Where::is_first_layer))
    c.emit("the earlier layer's weights, prefetched", Life::backward_buffer, unit.gathered);
}

/// The root is reduced last, when nothing else of backward is left, and before the update.
inline void last_reduction_or_step(Call& c, Temp reduction) {
  optimizer_stage_state(c);
  if (optimizer_step_bytes(c) > reduction.bytes) return optimizer_step_tensors(c);
  c.emit(reduction.name, Life::update_temp, reduction.bytes, Category::all_gather);
}

}  // namespace memest::fsdp
