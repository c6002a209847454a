// DeepSpeed's ZeRO, stage 3. The rules follow its runtime/zero/stage3.py and
// partitioned_param_coordinator.py.

#include "runtimes/sharding/schemes.hpp"
#include "runtimes/sharding/zero.hpp"

namespace memest {
namespace {

/// Elements of the weights on one device, before they are shared out.
struct Fetches {
  double persistent = 0;  ///< In tensors that stay whole.
  double fetched = 0;     ///< In tensors that are gathered for each use.
  double largest = 0;
  double largest_of_layers = 0;

  void add(Call& c, const std::vector<Parameter>& parameters, Role role, double copies = 1) {
    for (const Parameter& parameter : parameters) {
      const double tensor = zero::tensor_size(parameter);
      const bool persists = tensor <= c.zero_persistence();
      (persists ? persistent : fetched) += copies * parameter.local;
      if (persists) continue;
      largest = std::max(largest, tensor);
      if (role == Role::layer) largest_of_layers = std::max(largest_of_layers, tensor);
    }
  }
};

bool gathers_weights(Call& c) { return c.dense_shard() > 1 || c.offload_params(); }

double prefetch_cap(Call& c) { return c.zero_prefetch() > 0 ? c.zero_max_live() : 0; }

/// Every module that runs starts another prefetch, whatever is waiting already, so the gathered
/// weights grow until one tensor passes the cap. The way from a weight's forward to its backward
/// passes each later weight twice, so half the reuse distance stays gathered at the turn.
void gathered_weights(Call& c) {
  Fetches stage;
  for (const auto& [block, count] : c.stage())
    stage.add(c, block->parameters, block->key.role, count);
  const double reused = std::min(stage.fetched, c.zero_reuse_distance() / 2);
  const double live = std::clamp(prefetch_cap(c), reused, stage.fetched);
  const double past = std::max(stage.largest_of_layers, stage.largest - live);
  zero::buffer(c, "small weights that stay whole", Life::held, stage.persistent);
  zero::buffer(c, "gathered weights, kept for reuse", Life::during_passes, reused);
  zero::buffer(c, "gathered weights, prefetched", Life::during_passes, live - reused);
  zero::buffer(c, "the largest weight, gathered past the cap", Life::during_passes,
               std::min(past, stage.fetched - live));
}

/// A prefetch of several tensors arrives in one buffer, which lasts until the last is used.
void prefetch_buffer(Call& c, const Fetches& layer) {
  const double table = table_size(c) > c.zero_persistence() ? table_size(c) : 0;
  const double fetched = layer.fetched * c.layers() + (c.tie_embeddings() ? 1 : 2) * table;
  const double batch = std::min({c.zero_prefetch(), prefetch_cap(c), fetched});
  if (batch <= (layer.largest > 0 ? layer.largest : table)) return;
  const bool fetches_again = fetched > prefetch_cap(c);
  zero::buffer(c, "one prefetch, before it is copied out",
               fetches_again ? Life::buffer : Life::forward_buffer, batch);
}

/// Near the end of a pass, the tensor that passes the cap is the vocabulary's.
void prefetched_table(Call& c, const Fetches& layer) {
  const double cap = prefetch_cap(c);
  if (cap == 0 || layer.fetched * c.layers() <= cap) return;
  const double beyond = std::min(cap, table_size(c) - layer.largest);
  if (beyond <= 0) return;
  const char* name = "a table of the vocabulary, gathered past the cap";
  if (c.is(Where::is_last_layer)) zero::buffer(c, name, Life::forward_buffer, beyond);
  if (c.is(Where::is_first_layer)) zero::buffer(c, name, Life::backward_buffer, beyond);
}

class Zero3 : public Scheme {
 public:
  Zero3() : Scheme({.copies_gradients_in_pieces = true, .keeps_one_type = true}) {}

  void gradients(Call& c) const override;
  void optimizer_step(Call& c) const override;

  void block_buffers(Call& c) const override {
    if (c.dense_shard() > 1) zero::bucket_reduction(c);
    if (!gathers_weights(c) || c.key().role != Role::layer || !c.key().in_decoder) return;
    Fetches layer;
    layer.add(c, c.parameters(), Role::layer);
    prefetch_buffer(c, layer);
    prefetched_table(c, layer);
  }

  void stage_buffers(Call& c) const override {
    if (gathers_weights(c)) gathered_weights(c);
    const double trained = zero::tally_of_stage(c).trained;
    if (trained == 0) return;
    if (c.zero_contiguous())
      return zero::buffer(c, "reduce bucket", Life::held, c.zero_reduce_bucket());
    zero::buffer(c, "whole gradients that wait for their reduction", Life::during_passes,
                 std::min(c.zero_reduce_bucket(), trained));
  }

  void new_gradient(Call& c, double weights) const override {
    Scheme::new_gradient(c, weights);
    zero::waiting_gradient(c, weights);
  }
};

void Zero3::gradients(Call& c) const {
  const double partition = std::ceil(zero::tally_of_block(c).partition);
  if (c.offload_optimizer()) {
    zero::host_gradients(c, partition);
    c.emit("gradients", Life::on_host, partition * c.gradient_bytes());
  }
  if (!c.shard_gradients()) return Scheme::gradients(c);
  if (!c.offload_optimizer()) c.held("gradients", partition * c.gradient_bytes());
}

/// After the last reduction, the step takes the norm, and then flattens, widens and updates one
/// sub-group at a time.
void Zero3::optimizer_step(Call& c) const {
  const zero::Tally stage = zero::tally_of_stage(c);
  if (stage.trained == 0) return;
  const double on_device = stage.partition * (c.offload_optimizer() ? 1 - c.offload_fraction() : 1);
  const double piece = std::min(stage.largest_trained / c.dense_shard(), on_device);
  const double group = std::clamp(c.zero_sub_group(), piece, on_device);
  // A tensor that is reduced alone needs no copy, and the first one is still gathered.
  const bool is_copied = c.dense_shard() > 1 && stage.first_trained <= c.zero_reduce_bucket();
  const double filled = is_copied ? std::min(c.zero_reduce_bucket(), stage.trained) : 0;
  const bool is_gathered = is_copied && stage.first_trained > c.zero_persistence();
  const Temp copy{"the bucket's copy, for its reduction", filled * c.weight_bytes()};
  const Temp first{"the first weight, still gathered",
                   is_gathered ? stage.first_trained * c.weight_bytes() : 0};
  const Temp norm{"the largest gradient in fp64, for its norm", piece * zero::kFp64};
  const Temp flat{"gradients, flattened for the update", group * c.gradient_bytes()};
  const Temp wide{"gradients in fp32, for the update", group * c.gradient_copy_bytes()};
  const Temp step{"the optimizer's temporaries", group * optimizer_step_bytes_per_element(c)};
  zero::largest_phase(
      c, {{{copy, first}}, {{norm}}, {{flat, wide}}, {{wide.bytes > 0 ? wide : flat, step}}});
}

}  // namespace

const Scheme& zero3_scheme() {
  static const Zero3 scheme;
  return scheme;
}

}  // namespace memest
