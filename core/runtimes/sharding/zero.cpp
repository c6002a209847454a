// DeepSpeed's ZeRO, stages 0 to 2. The rules follow its runtime/zero/stage_1_and_2.py and
// runtime/bf16_optimizer.py. Where the ranks differ, they are rank 0's.

#include "runtimes/sharding/zero.hpp"

#include "runtimes/sharding/schemes.hpp"

namespace memest {
namespace {

/// The check for overflow makes an fp32 copy, three masks, and an fp32 copy of the last mask.
constexpr double kOverflowCheckBytes = 2 * kFp32 + 3;

/// Stage 1 with bf16 weights and fp32 gradients is another optimizer, which has no buckets.
bool sums_in_fp32(const Job& job) {
  return job.sharding() == Sharding::zero1 && job.precision() == Precision::mixed_bf16 &&
         job.gradient_bytes() > job.weight_bytes() && !job.offload_optimizer();
}

/// A rank keeps the whole gradient of each tensor that its partition cuts. This is the excess.
double overhang(Call& c, double partition) {
  double left = partition;
  for (const auto& [block, count] : c.stage()) {
    zero::Tally one;
    one.add(c, block->parameters);
    if (count * one.trained < left) {
      left -= count * one.trained;
      continue;
    }
    if (left > 0) left = std::fmod(left, one.trained);
    for (const Parameter& parameter : block->parameters) {
      if (left <= 0) break;
      if (parameter.trainable) left -= parameter.local;
    }
    break;
  }
  return std::max(0.0, -left);
}

/// Elements of the contiguous buckets, which have their stated size however few gradients come.
double bucket_elements(Call& c) {
  return c.zero_contiguous() ? (c.zero_overlap() ? 2 : 1) * c.zero_reduce_bucket() : 0;
}

/// The first gradient makes the buckets, and the last reduction frees them. So they outlive a
/// backward only where micro-batches go unreduced.
bool buckets_outlive_backward(Call& c) {
  return c.pp() > 1 || (!c.shard_gradients() && c.micro_batches() > 1);
}

void reduce_buckets(Call& c, Life life) {
  if (!c.zero_contiguous()) return;
  zero::buffer(c, "reduce bucket", life, c.zero_reduce_bucket());
  if (c.zero_overlap())
    zero::buffer(c, "second reduce bucket, for overlap", life, c.zero_reduce_bucket());
}

/// The reduction that ends backward. `excess` is the overhang, in bytes.
zero::Phase last_reduction(Call& c, const zero::Tally& stage, double excess) {
  const double bytes = c.weight_bytes();
  const double filled = std::min(c.zero_reduce_bucket(), stage.trained) * bytes;
  const double shard = c.offload_optimizer() ? 0 : stage.partition * c.gradient_bytes();
  const Temp buckets{"reduce bucket", bucket_elements(c) * bytes};
  if (!c.shard_gradients()) {
    // Gradients that were copied into the bucket are freed.
    const bool is_bucketed = stage.first_trained <= c.zero_reduce_bucket() && c.zero_contiguous();
    const double beyond = std::max(0.0, shard + excess - (is_bucketed ? filled : 0));
    return {{buckets, {"this rank's gradients, copied out of the bucket", beyond}}};
  }
  const Temp copy{"the bucket's copy, for its reduction", filled};
  // Where all gradients fit in the bucket, none has been copied out of it yet.
  if (stage.trained <= c.zero_reduce_bucket())
    return {{copy, buckets}, c.micro_batches() > 1 ? 0 : shard};
  return {{copy, buckets, {"gradients that reach past this rank's partition", excess}}};
}

/// Stage 0 shares nothing out. Unlike DDP, it keeps no buckets between reductions.
class Zero0 : public Scheme {
 public:
  Zero0() : Scheme({.copies_gradients_in_pieces = true, .keeps_one_type = true}) {}

  void block_buffers(Call& /*c*/) const override {}

  void optimizer_step(Call& c) const override {
    const double trained = zero::tally_of_stage(c).trained;
    const double flat = c.dp() * c.cp() > 1 ? std::min(c.zero_reduce_bucket(), trained) : 0;
    const Temp copy{"gradients, flattened for their reduction", flat * c.gradient_bytes()};
    const Temp wide{"gradients in fp32, for the update", trained * c.gradient_copy_bytes()};
    const Temp step{"the optimizer's temporaries", trained * optimizer_step_bytes_per_element(c)};
    zero::largest_phase(c, {{{copy}}, {{wide, step}}});
  }
};

class Zero : public Scheme {
 public:
  Zero() : Scheme({.copies_gradients_in_pieces = true, .keeps_one_type = true}) {}

  void gradients(Call& c) const override;
  void block_buffers(Call& c) const override;
  void stage_buffers(Call& c) const override;
  void optimizer_step(Call& c) const override;
  void new_gradient(Call& c, double weights) const override;
  double new_gradient_bytes(Call& c) const override {
    return sums_in_fp32(c.job()) ? c.weight_bytes() : c.gradient_bytes();
  }
};

void Zero::gradients(Call& c) const {
  const zero::Tally block = zero::tally_of_block(c);
  if (sums_in_fp32(c.job())) {
    c.held("the sum of the gradients, fp32", block.trained * c.gradient_bytes());
    return c.emit("gradients", Life::gradient, block.trained * c.weight_bytes());
  }
  const double partition = std::ceil(block.partition);
  const bool adds_up_shards = c.shard_gradients() && c.micro_batches() > 1;
  if (c.offload_optimizer()) {
    zero::host_gradients(c, partition);
    if (adds_up_shards) c.emit("gradients", Life::on_host, partition * c.gradient_bytes());
    if (c.shard_gradients()) return;
  }
  // No gradient is reduced while the loss is at its peak.
  c.last_if(c.shard_gradients() && c.key().role == Role::output, [&] { Scheme::gradients(c); });
  if (adds_up_shards) {
    c.emit("this micro-batch's gradients, before they are added up", Life::until_chunk_end,
           partition * c.weight_bytes());
  }
}

void Zero::new_gradient(Call& c, double weights) const {
  if (sums_in_fp32(c.job()))
    return c.emit("gradients", Life::new_gradient, weights * c.weight_bytes(), Category::gradients);
  Scheme::new_gradient(c, weights);
  if (c.shard_gradients()) zero::waiting_gradient(c, weights);
}

void Zero::block_buffers(Call& c) const {
  if (sums_in_fp32(c.job())) return;
  if (c.shard_gradients() && c.zero_contiguous()) {
    zero::bucket_reduction(c);
    const double largest = zero::tally_of_block(c).largest_trained;
    const double bytes = c.key().role == Role::layer ? 0 : largest * c.weight_bytes();
    const bool is_copied = largest > c.zero_reduce_bucket() && c.dense_shard() > 1;
    c.backward({{"one weight's whole gradient", bytes},
                {"its copy, for its reduction", is_copied ? bytes : 0}});
  }
  const bool starts_backward = c.key().role == Role::output && c.key().in_decoder;
  if (starts_backward && !buckets_outlive_backward(c) && !c.freeze())
    reduce_buckets(c, Life::until_chunk_end);
}

void Zero::stage_buffers(Call& c) const {
  const zero::Tally stage = zero::tally_of_stage(c);
  if (stage.trained == 0 || sums_in_fp32(c.job())) return;
  if (buckets_outlive_backward(c) || c.freeze()) reduce_buckets(c, Life::during_passes);
  if (!c.zero_contiguous()) {
    const double filled = std::min(c.zero_reduce_bucket(), stage.trained);
    if (c.shard_gradients())
      zero::buffer(c, "whole gradients that wait for their reduction", Life::during_passes, filled);
    zero::buffer(c, "gradients, flattened for their reduction", Life::during_passes, filled);
  }
  if (c.offload_optimizer()) {
    zero::buffer(c, "staging for the largest offloaded gradient", Life::held,
                 stage.largest_trained);
  } else if (c.shard_gradients() && c.micro_batches() > 1) {
    c.emit("gradients that reach past this rank's partition", Life::during_passes,
           overhang(c, stage.partition) * c.gradient_bytes(), Category::gradients);
  }
}

/// After the last reduction, the step checks for overflow, takes the norm, flattens and widens the
/// gradients, and updates.
void Zero::optimizer_step(Call& c) const {
  const zero::Tally stage = zero::tally_of_stage(c);
  if (stage.trained == 0) return;
  const double group = stage.partition * (c.offload_optimizer() ? 1 - c.offload_fraction() : 1);
  const Temp step{"the optimizer's temporaries", group * optimizer_step_bytes_per_element(c)};
  if (sums_in_fp32(c.job())) {
    const Temp widened{"the largest gradient in fp32, to be added", stage.largest_trained * kFp32};
    return zero::largest_phase(c, {{{widened}}, {{step}}});
  }
  const double excess = group > 0 ? overhang(c, stage.partition) * c.gradient_bytes() : 0;
  const Temp past{"gradients that reach past this rank's partition", excess};
  // Stage 1's whole gradients count through the step, though only the partition is left by then.
  const double others =
      c.shard_gradients() ? 0 : (stage.trained - stage.partition) * c.gradient_bytes();
  const double piece = std::min(stage.largest_trained, group);
  const Temp check =
      c.weight_bytes() < kFp32
          ? Temp{"the overflow check of the largest gradient", piece * kOverflowCheckBytes}
          : Temp{"the largest gradient in fp64, for its norm", piece * zero::kFp64};
  const Temp flat{"gradients, flattened for the update", group * c.gradient_bytes()};
  const Temp wide{"gradients in fp32, for the update", group * c.gradient_copy_bytes()};
  zero::largest_phase(c, {last_reduction(c, stage, excess),
                          {{past, check}, others},
                          {{past, flat, wide}, others},
                          {{wide.bytes > 0 ? wide : flat, step}, others + flat.bytes}});
}

}  // namespace

const Scheme& zero0_scheme() {
  static const Zero0 scheme;
  return scheme;
}

const Scheme& zero_scheme() {
  static const Zero scheme;
  return scheme;
}

void derive_for_zero(Job& job) {
  const Sharding stage = job.sharding();
  if (stage == Sharding::none || stage == Sharding::fsdp) return;
  // Only stage 3 on the device updates fp32 weights in place; the others update a copy.
  const bool copies = stage != Sharding::zero3 || job.offload_optimizer();
  if (copies && job.weight_bytes() == kFp32 && !job.is_stated(Field::master_bytes))
    job.store(Field::master_bytes, kFp32, level::derived);
  // Overlap reduces each bucket as it fills, but only in a step's last micro-batch.
  if (job.zero_overlap() && job.zero_contiguous() && job.micro_batches() == 1 &&
      !sums_in_fp32(job) && !job.is_stated(Field::shard_gradients)) {
    job.store(Field::shard_gradients, 1, level::derived);
  }
}

}  // namespace memest
