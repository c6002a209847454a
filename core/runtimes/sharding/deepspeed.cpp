// DeepSpeed's ZeRO, stages 1 to 3. The rules follow its runtime/zero: stage_1_and_2.py, stage3.py
// and partitioned_param_coordinator.py.

#include "pricing/optimizer.hpp"
#include "pricing/shapes.hpp"
#include "runtimes/sharding/schemes.hpp"

namespace memest {
namespace {

/// Of this many elements, in the weights' type.
void buffer(Call& c, const char* name, Life life, double elements) {
  c.emit(name, life, elements * c.weight_bytes(), Category::all_gather);
}

constexpr double kFp64 = 8;

bool is_stage3(Call& c) { return c.sharding() == Sharding::zero3; }

/// Elements on one device, before ZeRO shares them out.
struct ZeroTally {
  double trained = 0;
  double partition = 0;  ///< This rank's share of `trained`.
  double largest_trained = 0;
  double persistent = 0;  ///< Stage 3: in tensors that stay whole.
  double fetched = 0;     ///< Stage 3: in tensors that are gathered for each use.
  double largest_fetched = 0;

  void add(Call& c, const std::vector<Parameter>& parameters, double copies = 1) {
    for (const Parameter& parameter : parameters) {
      const bool routed = parameter.is_routed();
      const double matrix = parameter.inputs * parameter.outputs;
      // A layer's experts are stacked in one tensor.
      const double tensor =
          routed || matrix == 0 ? parameter.local : std::min(matrix, parameter.local);
      const bool persists = tensor <= c.zero_persistence();
      (persists ? persistent : fetched) += copies * parameter.local;
      if (!persists) largest_fetched = std::max(largest_fetched, tensor);
      if (!parameter.trainable) continue;
      trained += copies * parameter.local;
      partition += copies * parameter.local / (routed ? c.expert_shard() : c.dense_shard());
      largest_trained = std::max(largest_trained, tensor);
    }
  }
};

ZeroTally tally_of_block(Call& c) {
  ZeroTally tally;
  tally.add(c, c.parameters());
  return tally;
}

ZeroTally tally_of_stage(Call& c) {
  ZeroTally tally;
  for (const auto& [block, count] : c.stage()) tally.add(c, block->parameters, count);
  return tally;
}

/// Every module that runs starts another prefetch, whatever is waiting already, so the gathered
/// weights grow until they reach the cap. The way from a weight's forward to its backward passes
/// each later weight twice, so half the reuse distance stays gathered at the turn.
void zero3_gathered_weights(Call& c, const ZeroTally& stage) {
  if (c.dense_shard() == 1 && !c.offload_params()) return;
  const double reused = std::min(stage.fetched, c.zero_reuse_distance() / 2);
  const double cap = c.zero_prefetch() > 0 ? c.zero_max_live() : 0;
  const double live = std::clamp(cap, reused, stage.fetched);
  buffer(c, "small weights that stay whole", Life::held, stage.persistent);
  buffer(c, "gathered weights, kept for reuse", Life::during_passes, reused);
  buffer(c, "gathered weights, prefetched", Life::during_passes, live - reused);
  buffer(c, "the largest weight, gathered past the cap", Life::during_passes,
         std::min(stage.largest_fetched, stage.fetched - live));
}

class Zero : public Scheme {
 public:
  Zero() : Scheme({.copies_gradients_in_pieces = true, .keeps_one_type = true}) {}

  void gradients(Call& c) const override;
  void block_buffers(Call& c) const override;
  void stage_buffers(Call& c) const override;
  void optimizer_step(Call& c) const override;
};

void Zero::gradients(Call& c) const {
  const double partition = std::ceil(tally_of_block(c).partition);
  const bool accumulates = c.micro_batches() > 1;
  if (c.offload_optimizer()) {
    c.emit("the master weights' gradients", Life::on_host,
           partition * c.offload_fraction() * std::max(c.master_bytes(), c.gradient_bytes()));
    if (is_stage3(c) || (c.shard_gradients() && accumulates))
      c.emit("gradients", Life::on_host, partition * c.gradient_bytes());
    if (c.shard_gradients()) return;
  }
  if (is_stage3(c) && c.shard_gradients())
    return c.held("gradients", partition * c.gradient_bytes());
  Scheme::gradients(c);
  if (c.shard_gradients() && accumulates) {
    c.emit("this micro-batch's gradients, before they are added up", Life::until_chunk_end,
           partition * c.weight_bytes());
  }
}

void Zero::block_buffers(Call& c) const {
  if (!is_stage3(c) || c.dense_shard() == 1) return;
  // A reduce-scatter first copies its input into the ranks' order.
  const ZeroTally block = tally_of_block(c);
  if (block.largest_trained > c.zero_reduce_bucket()) {
    const double bytes = block.largest_trained * c.weight_bytes();
    return c.backward(
        {{"a gradient larger than the bucket", bytes}, {"its reordered copy", bytes}});
  }
  const double waiting = block.trained * (c.key().role == Role::layer ? c.layers() : 1);
  c.backward({{"the bucket's reordered copy",
               std::min(c.zero_reduce_bucket(), waiting) * c.weight_bytes()}});
}

void Zero::stage_buffers(Call& c) const {
  const ZeroTally stage = tally_of_stage(c);
  if (is_stage3(c)) zero3_gathered_weights(c, stage);
  if (stage.trained == 0) return;
  // A contiguous bucket has its stated size, however few gradients there are.
  const double filled = std::min(c.zero_reduce_bucket(), stage.trained);
  if (c.zero_contiguous()) {
    buffer(c, "reduce bucket", is_stage3(c) ? Life::held : Life::during_passes,
           c.zero_reduce_bucket());
  } else if (c.shard_gradients()) {
    buffer(c, "whole gradients that wait for their reduction", Life::during_passes, filled);
  }
  if (is_stage3(c)) return;
  if (!c.zero_contiguous()) {
    buffer(c, "gradients, flattened for their reduction", Life::during_passes, filled);
  } else if (c.zero_overlap()) {
    buffer(c, "second reduce bucket, for overlap", Life::during_passes, c.zero_reduce_bucket());
  }
  if (c.offload_optimizer())
    buffer(c, "staging for the largest offloaded gradient", Life::held, stage.largest_trained);
}

/// The step takes the gradients' norm, flattens and widens them, and updates. Each part frees its
/// temporaries before the next, so only the largest counts.
void Zero::optimizer_step(Call& c) const {
  const ZeroTally stage = tally_of_stage(c);
  double group = stage.partition * (c.offload_optimizer() ? 1 - c.offload_fraction() : 1);
  if (is_stage3(c)) group = std::min(group, c.zero_sub_group());
  if (group == 0) return;
  // Stage 1's whole gradients count through the step, though only the partition is left by then.
  double freed = c.shard_gradients() ? 0 : (stage.trained - stage.partition) * c.gradient_bytes();
  const auto temporary = [&](const char* name, double bytes) {
    c.emit(name, Life::update_temp, std::max(0.0, bytes - freed), Category::gradients);
    freed = std::max(0.0, freed - bytes);
  };
  const double flat = group * c.gradient_bytes();
  const double wide = group * c.gradient_copy_bytes();
  const double largest = stage.largest_trained / (is_stage3(c) ? c.dense_shard() : 1);
  const double norm = std::min(largest, stage.partition) * kFp64;
  // By the update a widened copy has replaced the flat one, and before stage 3 the partition too.
  const double replaced = (wide > 0 ? flat : 0) + (is_stage3(c) ? 0 : flat);
  const double step_bytes = optimizer_step_bytes_per_element(c);
  const double roots = std::max(0.0, group * step_bytes - replaced);
  step_bytes > 0 ? optimizer_stage_state(c) : optimizer_temporaries(c);
  if (norm > flat + wide + roots)
    return temporary("the largest gradient in fp64, for its norm", norm);
  temporary("gradients, flattened for the update", flat);
  temporary("gradients in fp32, for the update", wide);
  temporary("the optimizer's temporaries, beyond the gradients they replace", roots);
}

}  // namespace

const Scheme& zero_scheme() {
  static const Zero scheme;
  return scheme;
}

}  // namespace memest
