// PyTorch's FSDP2. Each layer is a unit. The embedding and the output layer form the root, or are
// two further units.

#include "runtimes/sharding/fsdp.hpp"
#include "runtimes/sharding/schemes.hpp"

namespace memest {
namespace {

using fsdp::Unit;

/// The copy of a unit's gradients that is laid out for the reduce-scatter.
double reduce_input(Call& c, const Unit& unit) { return unit.trained * c.reduce_bytes(); }

/// A tied matrix must stay gathered from the embedding to the output layer.
bool ends_are_units(Call& c, const BlockKey& key) {
  return c.fsdp_wraps_ends() && key.in_decoder && !c.tie_embeddings() && c.pp() == 1;
}

bool is_in_root(Call& c, const BlockKey& key) {
  return key.role != Role::layer && !ends_are_units(c, key);
}

/// A reduce-scatter's input is kept until the next unit's backward ends.
void layer_reduction(Call& c, const Unit& unit) {
  const double input = reduce_input(c, unit);
  const bool is_last = c.is(Where::is_last_layer);
  // The copy into the reduce-scatter's input comes after this layer's weights and the later
  // layer's input are freed, so it is the peak only where there was no later layer.
  if (!is_last) {
    c.emit("the later layer's reduce-scatter input", Life::backward_buffer, input);
  } else if (ends_are_units(c, c.key()) && trains_all_weights(c)) {
    c.emit("the output layer's reduce-scatter input", Life::backward_buffer,
           table_size(c) * c.reduce_bytes());
  } else {
    c.backward({{"reduce-scatter input, beyond the weights it replaces",
                 std::max(0.0, input - unit.gathered)}});
  }
  if (c.is(Where::is_first_layer) && !is_last) {
    c.last_if(true, [&] {
      c.emit("the first layer's reduce-scatter input", Life::until_chunk_end, input);
    });
  }
}

void layer_unit(Call& c, const Unit& unit) {
  // Where whole gradients are added up, each reduce-scatter's input takes the place of its own.
  if (!fsdp::accumulates_whole(c)) layer_reduction(c, unit);
  fsdp::gathered_layer(c, unit);
  c.emit("all-gather buffer", Life::forward_buffer, unit.gathered);
  if (ends_are_units(c, c.key()) && c.reshard_after_forward() && c.is(Where::is_first_layer)) {
    c.emit("the embedding, prefetched", Life::backward_buffer, table_size(c) * c.compute_bytes());
  }
}

/// The output layer stays gathered for its backward, and is reduced as soon as that ends.
void end_unit(Call& c, const Unit& unit) {
  const bool is_output = c.key().role == Role::output;
  if (is_output) c.backward({{"reduce-scatter input", reduce_input(c, unit)}});
  c.emit("gathered weights", !is_output && c.reshard_after_forward() ? Life::buffer : Life::saved,
         unit.gathered);
  c.emit("all-gather buffer", Life::forward_buffer, unit.gathered);
}

class Fsdp2 : public Scheme {
 public:
  Fsdp2() : Scheme({.casts_whole_model = true, .counts_steps = true}) {}

  void gradients(Call& c) const override;
  void block_buffers(Call& c) const override;
  void optimizer_step(Call& c) const override;
  void new_gradient(Call& c, double weights) const override;
  double new_gradient_bytes(Call& c) const override { return c.compute_bytes(); }
};

void Fsdp2::gradients(Call& c) const {
  if (c.pp() == 1 && fsdp::accumulates_whole(c)) {
    const Unit unit = fsdp::unit_of_block(c);
    fsdp::accumulated_gradients(c, reduce_input(c, unit));
    if (!c.offload_params()) return c.emit("gradients", Life::update_temp, unit.reduced);
  }
  const bool is_reduced_last = c.key().role == Role::embedding || is_in_root(c, c.key());
  c.last_if(is_reduced_last, [&] { Scheme::gradients(c); });
}

/// A unit's gradients wait for the end of its backward, unless they are added to a sum of their
/// own type.
void Fsdp2::new_gradient(Call& c, double weights) const {
  Life life = is_in_root(c, c.key()) ? Life::until_chunk_end : Life::until_block_end;
  if (fsdp::accumulates_whole(c) && c.reduce_bytes() == c.compute_bytes())
    life = Life::backward_temp;
  c.emit("whole gradients, before their reduction", life, weights * new_gradient_bytes(c),
         Category::all_gather);
}

void Fsdp2::block_buffers(Call& c) const {
  const Unit unit = fsdp::unit_of_block(c);
  if (c.pp() > 1) {
    // A pipeline reduces once, after its last micro-batch.
    fsdp::accumulated_gradients(c, reduce_input(c, unit));
    c.emit("gathered weights", c.reshard_after_forward() ? Life::buffer : Life::during_passes,
           unit.gathered);
    return c.emit("all-gather buffer", Life::buffer, unit.gathered);
  }
  if (is_in_root(c, c.key()))
    return c.emit("gathered weights of the root", Life::during_passes, unit.gathered);
  c.key().role == Role::layer ? layer_unit(c, unit) : end_unit(c, unit);
}

void Fsdp2::optimizer_step(Call& c) const {
  Unit last;
  for (const BlockRun& run : c.stage()) {
    const BlockKey& key = run.block->key;
    if (key.role == Role::embedding || is_in_root(c, key)) last.add(c, run.block->parameters);
  }
  const double input = reduce_input(c, last);
  // The reduced gradient is among the gradients already, unless it is added to an earlier one.
  double beside = last.gradients - last.reduced;
  if (fsdp::accumulates_whole(c)) {
    beside = input - last.reduced;
  } else if (c.micro_batches() > 1) {
    beside = std::max(last.gradients, last.reduced);
  }
  fsdp::last_reduction_or_step(c, {"the root's whole gradients and their reduce-scatter input",
                                   input + std::max(0.0, beside)});
}

}  // namespace

const Scheme& fsdp2_scheme() {
  static const Fsdp2 scheme;
  return scheme;
}

}  // namespace memest
