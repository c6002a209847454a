// What Megatron does not run.

#include "runtimes/megatron/megatron.hpp"

namespace memest {

const char* Megatron::refusal(const Job& job) const {
  if (const char* common = Runtime::refusal(job)) return common;
  if (job.has_experts() && job.tp() > 1 && !job.sequence_parallel())
    return "Megatron's experts need sequence parallelism with tp";
  if (job.vpp() > 1 && !job.is_v_shaped() && job.micro_batches() % job.pp() != 0)
    return "interleaving needs a multiple of pp micro-batches";
  if (job.deferred_output_grads() > 0 && job.pp() == 1)
    return "deferring the output's weight gradient needs a pipeline";
  if (job.sharding() == Sharding::fsdp && job.pp() * job.ep() > 1)
    return "--use-torch-fsdp2 takes neither pp nor ep";
  const bool is_precision_aware = job.is_stated(Field::gradient_copy_bytes);
  if (job.sharding() == Sharding::none && (job.fp8_weights() || is_precision_aware))
    return "FP8 weights and the precision-aware optimizer need the distributed one";
  if (!job.overlap_ep()) return nullptr;
  if (job.ep() == 1 || job.recompute() == Recompute::full || (job.pp() > 1 && job.vpp() == 1))
    return "overlapping the experts' exchange needs ep, interleaving and no full recompute";
  return nullptr;
}

void Megatron::adapt(const Job& base, const Strategy& next, FieldChanges& changes) const {
  Runtime::adapt(base, next, changes);
  const bool may_split_checkpoints =
      next.get(Field::tp) > 1 && !next.get<bool>(Field::sequence_parallel) &&
      (!next.varies(Field::recompute) || next.get<Recompute>(Field::recompute) == Recompute::full);
  if (base.split_checkpoints() && !may_split_checkpoints)
    changes.emplace_back(Field::split_checkpoints, 0);
}

}  // namespace memest
