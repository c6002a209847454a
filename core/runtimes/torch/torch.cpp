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
}

const char* Torch::refusal(const Job& job) const {
  if (const char* common = Runtime::refusal(job)) return common;
  return job.micro_batches() < job.pp() ? "fewer micro-batches than stages" : nullptr;
}

const char* Torchtitan::refusal(const Job& job) const {
  if (const char* common = Torch::refusal(job)) return common;
  return job.tp() > 1 && !job.sequence_parallel() ? "torchtitan's tp is always sequence-parallel"
                                                  : nullptr;
}

}  // namespace memest
