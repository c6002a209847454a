#include <algorithm>
#include <cmath>

#include "job/job.hpp"
#include "job/placement.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

/// Gives a field a value unless someone stated one.
void fill(Job& job, Field field, double value) {
  if (job.level_of(field) == level::unset || job.level_of(field) == level::derived) {
    job.store(field, value, level::derived);
  }
}

/// The same, and also when `leader` was stated later than the field.
void follow(Job& job, Field field, Field leader, double value) {
  if (job.is_stated(field) && job.level_of(field) < job.level_of(leader)) job.reset(field);
  fill(job, field, value);
}

Level latest_level(const Job& job, std::initializer_list<Field> fields) {
  return job.level_of(latest(job, fields));
}

bool is_whole(double number) { return number >= 1 && number == std::floor(number); }

Check solve_devices(Job& job) {
  const double model_ranks = job.number(Field::tp) * job.number(Field::pp) * job.number(Field::cp);
  const double devices = job.number(Field::devices);
  const double product = model_ranks * job.number(Field::dp);
  const Level stated = job.level_of(Field::devices);
  const Field changed = latest(job, {Field::devices, Field::tp, Field::pp, Field::cp});
  if (job.is_stated(Field::devices) && stated > job.level_of(Field::dp)) {
    if (!is_whole(devices / model_ranks)) {
      return Problem{changed, "the degrees do not divide the devices",
                     fmt::format("devices ({}) is not a multiple of tp x pp x cp ({} x {} x {}); "
                                 "change --devices or one of the degrees",
                                 devices, job.tp(), job.pp(), job.cp())};
    }
    job.store(Field::dp, devices / model_ranks, level::derived);
  } else if (product > info(Field::devices).type.most) {
    return Problem{changed, "too many devices",
                   fmt::format("dp x tp x pp x cp is {}, past the limit of {} devices", product,
                               info(Field::devices).type.most)};
  } else if (!job.is_stated(Field::devices) || stated < latest_level(job, {changed, Field::dp})) {
    job.store(Field::devices, product, level::derived);
  } else if (devices != product) {
    return Problem{Field::devices, "the degrees do not divide the devices",
                   fmt::format("devices is {} but dp x tp x pp x cp is {} x {} x {} x {} = {}; "
                               "leave out devices or dp",
                               devices, job.dp(), job.tp(), job.pp(), job.cp(), product)};
  }
  return {};
}

Check solve_batch(Job& job) {
  const auto stated = [&](Field field) { return job.is_stated(field) ? job.level_of(field) : 0; };
  const Field follower =
      std::ranges::min({Field::global_batch, Field::micro_batches, Field::micro_batch}, {}, stated);
  const double product =
      job.number(Field::micro_batch) * job.number(Field::micro_batches) * job.number(Field::dp);
  const double global = job.number(Field::global_batch);
  const Level last = latest_level(job, {Field::global_batch, Field::micro_batches,
                                        Field::micro_batch, Field::dp, Field::devices});
  if (follower == Field::global_batch && product <= kLargestSize) {
    if (stated(follower) < last || !job.is_stated(follower)) {
      job.store(follower, product, level::derived);
    } else if (global != product) {
      return Problem{
          follower, "the global batch does not divide",
          fmt::format("global_batch is {} but micro_batch x micro_batches x dp is "
                      "{} x {} x {} = {}; leave out global_batch or micro_batches",
                      global, job.micro_batch(), job.micro_batches(), job.dp(), product)};
    }
    return {};
  }
  const Field other = follower == Field::micro_batch ? Field::micro_batches : Field::micro_batch;
  const double value = follower == Field::global_batch
                           ? product
                           : global / (job.number(other) * job.number(Field::dp));
  const Field changed = latest(job, {Field::global_batch, other, Field::dp, Field::devices});
  if (value > info(follower).type.most) {
    return Problem{changed, "too many micro-batches",
                   fmt::format("{} comes to {}, past the limit of {}; change the batch sizes",
                               info(follower).name, value, info(follower).type.most)};
  }
  if (!is_whole(value)) {
    return Problem{changed, "the global batch does not divide",
                   fmt::format("global_batch ({}) is not a multiple of {} x dp ({} x {}); change "
                               "--global-batch, --micro-batch or the devices",
                               global, info(other).name, job.number(other), job.dp())};
  }
  job.store(follower, value, level::derived);
  return {};
}

void derive_chunks(Job& job) {
  if (job.is_set(Field::chunk_size) && job.level_of(Field::vpp) < job.level_of(Field::chunk_size)) {
    const Count chunks = job.pp() > 1 ? spread_slots(job) / (job.pp() * job.chunk_size()) : 1;
    job.store(Field::vpp, static_cast<double>(std::max<Count>(chunks, 1)), level::derived);
  } else if (job.is_set(Field::chunk_size) &&
             job.level_of(Field::vpp) > job.level_of(Field::chunk_size)) {
    job.reset(Field::chunk_size);
  }
  if (!job.is_stated(Field::vpp) && job.is_v_shaped()) job.store(Field::vpp, 2, level::derived);
}

void derive_shape(Job& job) {
  if (job.is_set(Field::heads)) {
    fill(job, Field::kv_heads, job.number(Field::heads));
    if (job.is_latent()) {
      fill(job, Field::head_dim,
           static_cast<double>(job.qk_nope_head_dim() + job.qk_rope_head_dim()));
    } else if (job.is_set(Field::hidden)) {
      fill(job, Field::head_dim, std::ceil(job.number(Field::hidden) / job.number(Field::heads)));
    }
  }
  if (job.is_set(Field::ffn)) fill(job, Field::moe_ffn, job.number(Field::ffn));
  if (job.level_of(Field::seq) == level::fallback && job.learned_positions() > 0) {
    job.store(Field::seq,
              static_cast<double>(
                  std::min(job.seq(), std::max<Count>(job.learned_positions() / 128 * 128, 1))),
              level::fallback);
  }
  fill(job, Field::fused_expert_gate, job.number(Field::fused_gate));
  follow(job, Field::dropless, Field::capacity_factor, job.capacity_factor() == 0 ? 1 : 0);
  if (job.level_of(Field::padded_vocab) < job.level_of(Field::vocab))
    job.reset(Field::padded_vocab);
}

/// Bytes per element.
struct Widths {
  double weight, gradient, master, moment, compute;
};

Widths widths_of(Precision precision) {
  switch (precision) {
    case Precision::fp32: return {.weight = 4, .gradient = 4, .moment = 4, .compute = 4};
    case Precision::bf16: return {.weight = 2, .gradient = 2, .moment = 2, .compute = 2};
    case Precision::amp_bf16: return {.weight = 4, .gradient = 4, .moment = 4, .compute = 2};
    case Precision::mixed_fp16:
      return {.weight = 2, .gradient = 2, .master = 4, .moment = 4, .compute = 2};
    case Precision::mixed_bf16: break;
  }
  // Eight bits of mantissa are too few to accumulate in.
  return {.weight = 2, .gradient = 4, .master = 4, .moment = 4, .compute = 2};
}

/// Without a master copy, the gradients and moments of wider adapters are as wide as those.
Widths usual_widths(const Job& job, InWeightType in_weight_type) {
  Widths widths = widths_of(job.precision());
  if (in_weight_type.gradients) widths.gradient = widths.weight;
  if (job.autocast()) {
    widths.compute = 2;
  } else if (in_weight_type.stream) {
    widths.compute = widths.weight;
  }
  const bool has_own_adapters =
      job.is_stated(Field::adapter_bytes) ||
      (job.level_of(Field::adapter_bytes) == level::fallback && !in_weight_type.adapters);
  if (job.lora_rank() > 0 && has_own_adapters && job.adapter_bytes() > widths.weight &&
      widths.master == 0) {
    widths.gradient = widths.moment = job.adapter_bytes();
  }
  return widths;
}

/// Autocast outlasts a later choice of the weights' type, but not a later fp32.
void derive_autocast(Job& job) {
  if (job.precision() == Precision::fp32) return follow(job, Field::autocast, Field::precision, 0);
  if (job.precision() == Precision::amp_bf16)
    return follow(job, Field::autocast, Field::precision, 1);
  fill(job, Field::autocast, 0);
}

/// A width that was set before the precision yields to it if it is narrower than the compute type.
void follow_compute_type(Job& job, Field field, double usual) {
  if (job.number(field) < job.compute_bytes() &&
      job.level_of(field) < job.level_of(Field::precision)) {
    job.reset(field);
  }
  fill(job, field, usual);
}

void derive_sharding(Job& job) {
  fill(job, Field::etp, job.number(Field::tp));
  const Level ranks_level =
      latest_level(job, {Field::devices, Field::dp, Field::tp, Field::pp, Field::cp});
  if (job.is_stated(Field::dp_shard) && job.level_of(Field::dp_shard) < ranks_level &&
      job.dp() % job.dp_shard() != 0) {
    job.reset(Field::dp_shard);
  }
  fill(job, Field::dp_shard, job.number(Field::dp));
  follow(job, Field::zero_overlap, Field::sharding, job.sharding() == Sharding::zero3 ? 1 : 0);
  const bool shards_gradients = job.sharding() == Sharding::zero2 || shards_weights(job.sharding());
  follow(job, Field::shard_gradients, Field::sharding, shards_gradients ? 1 : 0);
}

/// `recompute` and the per-stage counts describe the same layers, so the later source wins.
void derive_recompute(Job& job) {
  for (const Field field :
       {Field::full_recompute, Field::selective_recompute, Field::recompute_ranges}) {
    if (job.is_set(field) && job.level_of(field) < job.level_of(Field::recompute)) job.reset(field);
  }
  const Level counted = job.recompute() == Recompute::full
                            ? latest_level(job, {Field::full_recompute, Field::selective_recompute})
                            : job.level_of(Field::selective_recompute);
  if (counted > job.level_of(Field::recompute)) job.store(Field::recompute, 0, level::derived);
  if (job.level_of(Field::recompute_ranges) <
      latest_level(job, {Field::full_recompute, Field::selective_recompute})) {
    job.reset(Field::recompute_ranges);
  }
}

/// These are TRL's defaults.
void derive_objective(Job& job) {
  const bool compares = scores_tokens(job.objective()) && job.objective() != Objective::grpo;
  if (!job.is_stated(Field::reference_model)) {
    job.store(Field::reference_model,
              static_cast<double>(compares ? Reference::device : Reference::none), level::derived);
  }
  const bool generates_itself = generates(job.objective()) && job.rollout_fraction() == 0;
  fill(job, Field::rollout_batch,
       generates_itself
           ? std::min(job.number(Field::micro_batch) * job.number(Field::micro_batches),
                      info(Field::rollout_batch).type.most)
           : 0);
}

}  // namespace

Check derive(Job& job) {
  derive_chunks(job);
  if (Check problem = solve_devices(job)) return problem;
  if (Check problem = solve_batch(job)) return problem;
  derive_shape(job);
  derive_sharding(job);
  derive_recompute(job);
  derive_objective(job);
  void_outdated_placement(job);
  return {};
}

void derive_widths(Job& job, InWeightType in_weight_type) {
  derive_autocast(job);
  const Widths usual = usual_widths(job, in_weight_type);
  follow(job, Field::weight_bytes, Field::precision, usual.weight);
  follow(job, Field::gradient_bytes, Field::precision, usual.gradient);
  follow(job, Field::master_bytes, Field::precision, usual.master);
  follow(job, Field::moment_bytes, Field::precision, usual.moment);
  follow(job, Field::compute_bytes, Field::precision, usual.compute);

  // The rest follow from those five, and not from each other.
  const bool copies = job.master_bytes() == 4 && job.gradient_bytes() < 4;
  follow(job, Field::gradient_copy_bytes, latest(job, {Field::precision, Field::gradient_bytes}),
         copies ? 4 : 0);
  follow(job, Field::reduce_bytes, Field::precision, job.gradient_bytes());
  if (!job.is_set(Field::adapter_bytes) || job.level_of(Field::adapter_bytes) == level::derived ||
      (in_weight_type.adapters && !job.is_stated(Field::adapter_bytes))) {
    job.store(Field::adapter_bytes, job.weight_bytes(), level::derived);
  }
  const double compute = job.compute_bytes();
  follow_compute_type(job, Field::stream_bytes,
                      in_weight_type.stream ? std::max(job.weight_bytes(), compute) : compute);
  for (const Field field : {Field::softmax_bytes, Field::norm_bytes, Field::routing_weight_bytes})
    follow_compute_type(job, field, compute);
}

}  // namespace memest
