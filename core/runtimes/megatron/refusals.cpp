// What Megatron does not run.

#include "runtimes/megatron/megatron.hpp"

namespace memest {
namespace {

bool has_positive_count(const Value& counts) {
  return counts.number() > 0 || std::ranges::any_of(counts.list(), has_positive_count);
}

const char* refused_plain_tp(const Job& job) {
  if (job.tp() == 1 || job.sequence_parallel()) return nullptr;
  if (job.has_experts()) return "Megatron's experts need sequence parallelism with tp";
  return is_sparse(job) ? "sparse attention needs sequence parallelism with tp" : nullptr;
}

const char* refused_tensor_split(const Job& job) {
  const bool splits_sequence = job.tp() > 1 && job.sequence_parallel();
  if (job.overlap_tp() && !splits_sequence)
    return "overlapping tp's collectives needs tp and sequence parallelism";
  if (job.split_checkpoints() &&
      (job.tp() == 1 || splits_sequence || !recomputes_any(job, Recompute::full))) {
    return "splitting the checkpoints needs tp, full recompute and no sequence parallelism";
  }
  return nullptr;
}

const char* refused_context_split(const Job& job) {
  if (job.cp() == 1) return nullptr;
  if (is_sparse(job))
    return job.cp_algorithm() == CpAlgorithm::all_gather ? nullptr
                                                         : "sparse attention needs all-gather cp";
  if (job.attention() == Attention::eager) return "cp needs a fused attention kernel";
  const Count on_rank = std::max<Count>(job.kv_heads() / job.tp(), 1);
  if (job.cp_algorithm() == CpAlgorithm::all_to_all && job.transformer_engine() &&
      !job.is_latent() && on_rank % job.cp() != 0) {
    return "all-to-all cp does not divide a rank's key-value heads";
  }
  return nullptr;
}

constexpr const char* kOverlapNeeds =
    "overlapping the experts' exchange needs ep, interleaving and no full recompute";

const char* refused_chunks(const Job& job) {
  if (!can_interleave(job, job.micro_batches())) {
    return job.is_set(Field::micro_batch_group)
               ? "interleaving needs a whole group of micro-batches, and at least pp in each group"
               : "interleaving needs a multiple of pp micro-batches";
  }
  if (job.overlap_ep() && job.vpp() > 1 && job.megatron_fsdp() != MegatronFsdp::none)
    return "under Megatron-FSDP, overlapping the experts' exchange takes no interleaving";
  return job.overlap_ep() && job.pp() > 1 && job.vpp() == 1 ? kOverlapNeeds : nullptr;
}

/// Megatron's hybrid model has layers of a norm and one part.
bool is_hybrid_model(const Job& job) {
  return std::ranges::any_of(job.layer_kinds().map(), [](const auto& kind) {
    return kind.second["parts"].list().size() == 2;
  });
}

const char* refused_dispatcher(const Job& job) {
  const bool is_flex =
      job.moe_dispatcher() == Dispatcher::fused || job.moe_dispatcher() == Dispatcher::hybrid_ep;
  return job.has_experts() && is_flex && job.ep() * job.etp() == 1
             ? "the flex dispatcher needs the experts spread over several devices"
             : nullptr;
}

const char* refused_overlap(const Job& job) {
  if (!job.overlap_ep()) return nullptr;
  if (is_hybrid_model(job)) return "a hybrid model cannot overlap the experts' exchange";
  if (job.ep() == 1) return kOverlapNeeds;
  if (job.moe_dispatcher() == Dispatcher::all_gather || job.precision() == Precision::fp32 ||
      job.mtp_layers() > 1) {
    return "overlapping the experts' exchange needs the alltoall or flex dispatcher, 16 bits, and "
           "at most one MTP layer";
  }
  return nullptr;
}

const char* refused_recompute(const Job& job) {
  const bool is_full = recomputes_any(job, Recompute::full);
  if (is_full && job.overlap_ep()) return kOverlapNeeds;
  if (is_full && job.cuda_graphs() != 0 && (job.cuda_graphs() & graph::full_iteration) == 0)
    return "CUDA graphs of single layers take no full recompute";
  if (job.offload_layers() > 0 &&
      (job.pp() > 1 || is_full || recomputes_any(job, Recompute::selective))) {
    return "--cpu-offloading-num-layers takes neither a pipeline nor recompute";
  }
  return nullptr;
}

const char* refused_modules(const Job& job) {
  if (!recomputes_any(job, Recompute::selective)) return nullptr;
  const auto has = [&](Bits ops) { return (job.recompute_ops() & ops) != 0; };
  if (has(op::moe) && job.overlap_ep())
    return "overlapping the experts' exchange takes no recompute of moe";
  if (has(op::moe_act) && job.has_experts() && job.moe_kernel() != MoeKernel::grouped)
    return "recomputing moe_act needs the grouped GEMM";
  if (has(op::moe_act | op::norm_output) && job.fp8() == Fp8::delayed)
    return "FP8's delayed scaling takes no recompute of moe_act or layernorm";
  return nullptr;
}

const char* refused_sharding(const Job& job) {
  if (job.sharding() == Sharding::fsdp && job.pp() * job.ep() > 1)
    return "--use-torch-fsdp2 takes neither pp nor ep";
  const bool is_precision_aware = job.is_stated(Field::gradient_copy_bytes);
  return job.sharding() == Sharding::none && (job.fp8_weights() || is_precision_aware)
             ? "FP8 weights and the precision-aware optimizer need the distributed one"
             : nullptr;
}

const char* refused_instances(const Job& job) {
  const Count expert_dp = job.devices() / (job.pp() * job.ep() * job.etp());
  return job.sharding() != Sharding::none && job.has_experts() &&
                 expert_dp % job.shard_replicas() != 0
             ? "the optimizer's instances do not divide the experts' data-parallel ranks"
             : nullptr;
}

const char* refused_fsdp(const Job& job) {
  if (job.megatron_fsdp() == MegatronFsdp::none) return nullptr;
  if (job.text(Field::optimizer) == "muon") return "Megatron-FSDP does not take Muon";
  if (job.optimizer_spans_replicas() && job.shard_replicas() > 1 && !shards_weights(job.sharding()))
    return "sharing the optimizer's state over FSDP's replicas needs sharded weights";
  return nullptr;
}

const char* refused_graphs(const Job& job) {
  const Bits graphs = job.cuda_graphs();
  const auto has = [&](Bits parts) { return (graphs & parts) != 0; };
  if (graphs == 0 || graphs == graph::full_iteration) return nullptr;
  if (has(graph::full_iteration)) return "a CUDA graph of all passes takes no graphs of layers";
  if (job.offload_layers() > 0) return "CUDA graphs of single layers take no offloaded layers";
  if (has(graph::moe | graph::moe_router) && !job.has_experts())
    return "CUDA graphs of experts or their router need experts";
  if (has(graph::moe) && (job.dropless() || has(graph::moe_router)))
    return "a CUDA graph of the experts needs padding to capacity, and none of the router alone";
  if (has(graph::moe_preprocess) && !has(graph::moe_router))
    return "a CUDA graph of moe_preprocess needs one of moe_router";
  return nullptr;
}

const char* refused_offload(const Job& job) {
  if (job.offload_layers() == 0) return nullptr;
  if (job.offload_layers() >= job.layers())
    return "--cpu-offloading-num-layers must leave the last layer on the device";
  return job.offload_ops() != 0 ? "whole layers and their parts cannot both be offloaded" : nullptr;
}

}  // namespace

bool recomputes_any(const Job& job, Recompute mode) {
  const Field counts = mode == Recompute::full ? Field::full_recompute : Field::selective_recompute;
  return job.is_set(counts) ? has_positive_count(job.get<Value>(counts)) : job.recompute() == mode;
}

bool can_interleave(const Job& job, Count micro_batches) {
  if (job.vpp() == 1 || job.is_v_shaped()) return true;
  const Count group = job.is_set(Field::micro_batch_group) ? job.micro_batch_group() : job.pp();
  const Count last = micro_batches % group;
  return job.pp() <= group && group <= micro_batches && (last == 0 || last >= job.pp());
}

const char* Megatron::refusal(const Job& job) const {
  if (const char* common = Runtime::refusal(job)) return common;
  for (const auto rule : {refused_tensor_split, refused_dispatcher, refused_instances, refused_fsdp,
                          refused_graphs, refused_offload}) {
    if (const char* refusal = rule(job)) return refusal;
  }
  return nullptr;
}

const char* Megatron::refusal_at(Field axis, const Job& job) const {
  if (const char* common = Runtime::refusal_at(axis, job)) return common;
  const auto when = [](bool holds, const char* refusal) { return holds ? refusal : nullptr; };
  switch (axis) {
    case Field::tp:
      return when(job.is_set(Field::padded_vocab) && job.padded_vocab() % job.tp() != 0,
                  "tp does not divide the padded vocabulary");
    case Field::pp:
      return when(job.deferred_output_grads() > 0 && job.pp() == 1,
                  "deferring the output's weight gradient needs a pipeline");
    case Field::cp: return refused_context_split(job);
    case Field::etp:
      return when(job.has_experts() && job.mlp_bias() && job.etp() > 1,
                  "experts with biases need etp 1");
    case Field::sequence_parallel: return refused_plain_tp(job);
    case Field::sharding: return refused_sharding(job);
    case Field::overlap_ep: return refused_overlap(job);
    case Field::recompute: return refused_recompute(job);
    case Field::recompute_ops: return refused_modules(job);
    case Field::vpp: return refused_chunks(job);
    default: return nullptr;
  }
}

const char* Megatron::caveat(const Job& before, const Job& after) const {
  const bool turns_on = before.loss() != Loss::in_place && after.loss() == Loss::in_place;
  return turns_on ? kFusedLossCaveat : nullptr;
}

void Megatron::adapt(const Job& base, const Strategy& next, FieldChanges& changes) const {
  Runtime::adapt(base, next, changes);
  const bool has_tp = next.get(Field::tp) > 1;
  const bool splits_sequence = next.get<bool>(Field::sequence_parallel);
  // Megatron turns sequence parallelism off without tp.
  if (base.overlap_tp() && splits_sequence && !has_tp) changes.emplace_back(Field::overlap_tp, 0);
  const bool may_split_checkpoints =
      has_tp && !splits_sequence &&
      (!next.varies(Field::recompute) || next.get<Recompute>(Field::recompute) == Recompute::full);
  if (base.split_checkpoints() && !may_split_checkpoints)
    changes.emplace_back(Field::split_checkpoints, 0);
  if (base.has_experts() && base.mlp_bias() && has_tp && !next.varies(Field::etp))
    changes.emplace_back(Field::etp, 1);
}

}  // namespace memest
