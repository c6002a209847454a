// Data parallelism in PyTorch: DDP, FSDP2, or DeepSpeed's ZeRO, as `sharding` says.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"
#include "pricing/state.hpp"
#include "runtimes/sharding/deepspeed.hpp"

namespace memest {
namespace {

bool uses_zero(Call& c) { return c.sharding() != Sharding::none && c.sharding() != Sharding::fsdp; }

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
  if (is_first && !is_last && unit.reduce_input > 0) {
    c.emit("the first layer's reduce-scatter input", Life::until_chunk_end, unit.reduce_input);
    c.terms().back().comes_last = true;
  }
  // The last layer is gathered again as soon as backward starts.
  c.emit("gathered weights", reshards && !is_last ? Life::buffer : Life::saved, unit.gathered);
  c.emit("all-gather buffer", Life::forward_buffer, unit.gathered);
  if (reshards && !is_first)
    c.emit("the earlier layer's weights, prefetched", Life::backward_buffer, unit.gathered);
}

void fsdp_buffers(Call& c) {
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

void torch_weight_buffers(Call& c) {
  if (c.sharding() == Sharding::fsdp) return fsdp_buffers(c);
  if (uses_zero(c)) return zero_block_buffers(c);
  if (c.offload_params()) sharded_state_buffers(c);
}

void torch_gradients(Call& c) {
  if (uses_zero(c)) return zero_gradients(c);
  const bool in_root = c.sharding() == Sharding::fsdp && c.key().role != Role::layer;
  const std::size_t first = c.terms().size();
  gradients(c);
  for (Term& term : std::span(c.terms()).subspan(first)) term.comes_last = in_root;
}

void torch_buckets(Call& c) {
  if (uses_zero(c)) return zero_stage_buffers(c);
  if (c.sharding() != Sharding::none || c.dp() * c.cp() == 1) return;
  const auto [dense, experts] = updated_on_stage(c);
  c.held("DDP's buckets, a second copy of the gradients", (dense + experts) * c.gradient_bytes());
}

/// FSDP reduces the root last, when nothing else of backward is left, and before the update.
void torch_optimizer_step(Call& c) {
  if (uses_zero(c)) return zero_optimizer_step(c);
  const std::size_t first = c.terms().size();
  optimizer_temporaries(c);
  if (c.sharding() != Sharding::fsdp) return;
  Unit root;
  for (const BlockRun& run : c.stage()) {
    if (run.block->key.role != Role::layer) root.add(c, run.block->parameters);
  }
  // The reduced gradient is among the gradients already, unless it is added to an earlier one.
  const double beside = c.micro_batches() > 1 ? std::max(root.gradients, root.reduced)
                                              : root.gradients - root.reduced;
  const double reducing = root.reduce_input + std::max(0.0, beside);
  for (const Term& term : std::span(c.terms()).subspan(first)) {
    if (term.life == Life::update_temp && term.size > reducing) return;
  }
  std::erase_if(c.terms(), [&](const Term& term) { return term.life == Life::update_temp; });
  c.emit("the root's whole gradients and their reduce-scatter input", Life::update_temp, reducing,
         Category::all_gather);
}

}  // namespace

std::span<const Builtin> torch_data_parallel_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(torch_weight_buffers, buffer), MEMEST_BUILTIN(torch_gradients, gradient),
      MEMEST_BUILTIN(torch_buckets, held), MEMEST_BUILTIN(torch_optimizer_step, update_temp)};
  return builtins;
}

}  // namespace memest
