// The types that a PyTorch job runs in, and the jobs that it refuses.

#include "runtimes/torch/torch.hpp"

#include "runtimes/sharding/schemes.hpp"

namespace memest {
namespace {

/// What each way of fine-tuning commonly runs in.
Precision usual_precision(const Job& job, const Scheme::Traits& scheme) {
  if (scheme.keeps_one_type) return Precision::mixed_bf16;
  return job.lora_rank() > 0 && !scheme.casts_whole_model ? Precision::bf16 : Precision::amp_bf16;
}

/// transformers leaves tp and cp to accelerate's FSDP2 or to DeepSpeed. Ulysses only wraps
/// attention, which verl and ms-swift do under any scheme.
const char* borrowed_degree_refusal(const Job& job) {
  if (job.tp() == 1 && job.cp_algorithm() == CpAlgorithm::all_to_all) return nullptr;
  if (job.sharding() == Sharding::fsdp && job.fsdp_version() == 1) return "FSDP1 has no tp or cp";
  const bool is_ddp = &torch_scheme(job) == &ddp_scheme();
  if (is_ddp && job.cp() > 1) return "cp needs FSDP2 or DeepSpeed";
  if (is_ddp && job.dp() > 1) return "tp cannot be combined with DDP";
  if (job.cp_algorithm() != CpAlgorithm::all_to_all && job.cp() > 1 &&
      job.seq() % (2 * job.cp()) != 0) {
    return "2 x cp does not divide the sequence";
  }
  return job.tp() > 1 && job.sequence_parallel() ? "transformers' tp is not sequence-parallel"
                                                 : nullptr;
}

/// The experts' ranks are all of cp, all of tp unless that splits the experts too, and a part of
/// the sharding group.
const char* expert_mesh_refusal(const Job& job) {
  if (job.ep() == 1) return nullptr;
  if (job.etp() != 1 && job.etp() != job.tp()) return "torchtitan's etp must be 1 or tp";
  const Count borrowed = job.cp() * job.tp() / job.etp();
  if (job.ep() % borrowed != 0)
    return "torchtitan before December 2025 needs an ep that is a multiple of cp x tp / etp";
  return job.dp_shard() * borrowed % job.ep() != 0
             ? "torchtitan's ep must divide dp_shard x cp x tp / etp"
             : nullptr;
}

}  // namespace

const Scheme& Torch::scheme(const Job& job) const { return torch_scheme(job); }

void Torch::derive_types(Job& job) const {
  const Scheme::Traits& traits = scheme(job).traits;
  if (!job.is_stated(Field::precision) && data().defaults["precision"].is_null())
    job.store(Field::precision, static_cast<double>(usual_precision(job, traits)), level::derived);
  // Autocast narrows each matmul, but not the stream between them.
  derive_widths(job, {.gradients = traits.keeps_one_type,
                      .adapters = traits.keeps_one_type,
                      .stream = !traits.casts_whole_model});
  derive_for_zero(job);
}

const char* Torch::refusal(const Job& job) const {
  if (!borrows_degrees(job)) return Runtime::refusal(job);
  if (const char* own = borrowed_degree_refusal(job)) return own;
  Job rest = job;
  rest.store(Field::tp, 1, level::derived);
  rest.store(Field::cp, 1, level::derived);
  return Runtime::refusal(rest);
}

bool Torch::borrows_degrees(const Job& job) const {
  return job.tp() * job.cp() > 1 && !has_degree(Field::tp) && !has_degree(Field::cp);
}

const char* Torch::refusal_at(Field axis, const Job& job) const {
  if (axis == Field::sharding && job.pp() > 1 &&
      (job.sharding() == Sharding::zero2 || job.sharding() == Sharding::zero3))
    return "ZeRO 2 and 3 have no pipeline";
  if (axis == Field::micro_batch && job.optimizer_in_backward() && job.micro_batches() > 1)
    return "an optimizer that steps in backward cannot accumulate gradients";
  if (axis == Field::micro_batch && job.micro_batches() < job.pp())
    return "fewer micro-batches than stages";
  return borrows_degrees(job) ? nullptr : Runtime::refusal_at(axis, job);
}

const char* Torch::caveat(const Job& before, const Job& after) const {
  for (const Field field : {Field::offload_optimizer, Field::offload_params,
                            Field::offload_activations, Field::parked}) {
    if (after.number(field) > before.number(field))
      return "offloading needs host memory, and its time depends on the host";
  }
  return nullptr;
}

const char* Automodel::refusal(const Job& job) const {
  if (job.sharding() == Sharding::none && job.tp() * job.pp() * job.cp() * job.ep() > 1)
    return "Automodel's ddp has no tp, pp, cp or ep";
  return Torch::refusal(job);
}

const char* Torchtitan::refusal(const Job& job) const {
  if (const char* common = Torch::refusal(job)) return common;
  return expert_mesh_refusal(job);
}

const char* Torchtitan::refusal_at(Field axis, const Job& job) const {
  if (axis == Field::sequence_parallel && job.tp() > 1 && !job.sequence_parallel())
    return "torchtitan's tp is always sequence-parallel";
  return Torch::refusal_at(axis, job);
}

}  // namespace memest
