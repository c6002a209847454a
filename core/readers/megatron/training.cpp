// Megatron's precision, optimizer, kernels, recompute and offload.

#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

void read_precision(const Section& flags) {
  const Entry half = flags.find({"bf16", "fp16"});
  if (flags["bf16"] && flags["fp16"])
    refuse("{}: --bf16 and --fp16 are both given; keep one", half.place());
  flags.set(Field::precision, half ? "mixed_" + half.key.substr(2) : "fp32", half);
  if (const Entry wide = flags["fp32-residual-connection"]) flags.set(Field::stream_bytes, 4, wide);
  if (const Entry narrow = flags["grad-reduce-in-bf16"]; narrow && half)
    flags.set(Field::gradient_bytes, 2, narrow);
  if (const Entry wide = flags["accumulate-allreduce-grads-in-fp32"])
    flags.set(Field::gradient_bytes, 4, wide);
  if (flags["fp8-format"]) {
    flags.read_or(Field::fp8, "fp8-recipe", "delayed");
    flags.read(Field::fp8_weights, {"fp8-param-gather"});
  }
  // A bf16 weight is the upper half of its fp32 master, so only the lower half need be stored.
  if (const Entry reuse = flags["reuse-fp32-param"]; reuse && flags["bf16"])
    flags.set(Field::master_bytes, 2, reuse);
  const Entry aware = flags["use-precision-aware-optimizer"];
  if (!aware || !half) return;
  const double master = flags["main-params-dtype"].dtype_bytes(4);
  flags.set(Field::master_bytes, flags["bf16"] && !flags["fp8-param-gather"] ? 2 : master, aware);
  flags.set(Field::moment_bytes,
            (flags["exp-avg-dtype"].dtype_bytes(4) + flags["exp-avg-sq-dtype"].dtype_bytes(4)) / 2,
            aware);
  flags.set(Field::gradient_copy_bytes, 0, aware);
  if (const Entry type = flags["main-grads-dtype"]; type.dtype_bytes(4) == 2)
    flags.set(Field::gradient_bytes, 2, type);
}

void read_update(const Section& flags) {
  const Entry name = flags["optimizer"];
  const std::string optimizer = name.text() == "dist_muon" ? "muon" : name.text("adam");
  const bool is_known = find_choice(kOptimizers, optimizer).has_value();
  flags.set(Field::optimizer, is_known ? optimizer : "adam", name);
  if (!is_known) flags.unmodelled(name, "priced as Adam");
  const Entry distributed = flags["use-distributed-optimizer"];
  flags.set(Field::sharding, distributed || name.text() == "dist_muon" ? "zero1" : "none",
            distributed);
  flags.read(Field::shard_replicas, {"num-distributed-optimizer-instances"});
  if (const Entry fsdp = flags.find({"use-megatron-fsdp", "use-custom-fsdp", "use-torch-fsdp2"})) {
    flags.unmodelled(fsdp, "this FSDP's own buffers; its state is priced as evenly sharded");
    const Entry strategy = flags["data-parallel-sharding-strategy"];
    const std::optional<int> stage =
        find_choice("no_shard optim optim_grads optim_grads_params",
                    strategy.one_of("optim_grads_params optim_grads optim no_shard"));
    flags.set(Field::sharding,
              flags["use-torch-fsdp2"] ? "fsdp" : choice_name(kShardings, stage.value_or(0)),
              strategy);
  }
  if (flags.read(Field::offload_optimizer, {"optimizer-cpu-offload", "swap-optimizer"})) {
    flags.read(Field::offload_fraction, {"optimizer-offload-fraction"});
  }
}

void read_kernels(const Section& flags, const Job& job) {
  const Entry library = flags["transformer-impl"];
  const bool is_local = library.one_of("transformer_engine local") == "local";
  flags.set(Field::transformer_engine, !is_local, library);
  const Entry backend = flags["attention-backend"];
  // MindSpeed's local layers take a flash kernel from --use-flash-attn.
  const bool eager = (is_local && !flags["use-flash-attn"]) ||
                     matches_any("unfused local", backend.one_of("auto flash fused unfused local"));
  flags.set(Field::attention, eager ? "eager" : "flash", backend);
  flags.set(Field::flash_attn_library, backend.text() == "flash", backend);
  const Entry wide_softmax =
      flags.find({"attention-softmax-in-fp32", "apply-query-key-layer-scaling"});
  if (wide_softmax) flags.set(Field::softmax_bytes, 4, wide_softmax);
  if (!flags["no-masked-softmax-fusion"])
    flags.set(Field::fused_softmax_seq, is_local ? 4096 : 16384, library);
  const Entry unfused = flags[job.gated_mlp() ? "no-bias-swiglu-fusion" : "no-bias-gelu-fusion"];
  flags.set(Field::fused_activation, !unfused, unfused);
  flags.read(Field::fused_expert_activation, {"use-fused-weighted-squared-relu"});
  const Entry separate = flags["no-gradient-accumulation-fusion"];
  flags.set(Field::fused_wgrad, !separate, separate);
  const Entry fused_loss = flags["cross-entropy-loss-fusion"];
  const char* fused_kind =
      flags["cross-entropy-fusion-impl"].one_of("native te") == "te" ? "in_place" : "compiled";
  flags.set(Field::loss, fused_loss ? fused_kind : "unfused", fused_loss);
  const Entry no_mask = flags["no-create-attention-mask-in-dataloader"];
  flags.set(Field::dense_mask, !no_mask, no_mask);
  if (const Entry deterministic = flags["deterministic-mode"]) {
    flags.set(Field::blas_workspace, "32MiB", deterministic);
    flags.set(Field::deterministic, true, deterministic);
  }
}

/// The known names of a list; the others are listed as unmodelled.
Value::List known_names(const Section& flags, const Entry& entry, std::string_view choices) {
  Value::List known;
  for (const Value& name : entry.value.list()) {
    if (find_choice(choices, name.text())) {
      known.push_back(name);
    } else {
      flags.unmodelled({name, entry.key}, "its tensors are priced as kept");
    }
  }
  return known;
}

void read_checkpoints(const Section& flags, const Job& job) {
  const Entry granularity = flags["recompute-granularity"];
  const Entry selective = flags.find({"recompute-activations", "moe-layer-recompute"});
  flags.read_or(Field::recompute, "recompute-granularity",
                flags["checkpoint-activations"] ? "full" : "none");
  if (flags["recompute-activations"] || (selective && job.recompute() == Recompute::none)) {
    flags.set(Field::recompute, "selective", selective);
  }
  const Entry modules = flags["recompute-modules"];
  Value::List ops = modules ? known_names(flags, modules, kRecomputeOps) : Value::List{"core_attn"};
  if (flags["moe-layer-recompute"]) ops.emplace_back("moe");
  flags.set(Field::recompute_ops, ops, modules);
  flags.read(Field::split_checkpoints, {"distribute-saved-activations"});
  if (job.recompute() != Recompute::full) return;
  const Entry method = flags["recompute-method"];
  const Entry count = flags["recompute-num-layers"];
  if (method.one_of("uniform block") == "uniform")
    return flags.set(Field::recompute_group, count.number(1), count);
  flags.set(Field::recompute, "none", granularity);
  flags.set(Field::full_recompute, Value::List{Value(Value::List{count.number(1)})}, count);
}

}  // namespace

void read_megatron_training(const Section& flags, Spec& spec) {
  read_precision(flags);
  read_update(flags);
  read_kernels(flags, spec.job());
  read_checkpoints(flags, spec.job());
  if (const Entry modules = flags["offload-modules"];
      modules && flags["fine-grained-activation-offloading"]) {
    flags.set(Field::offload_ops, known_names(flags, modules, kOffloadOps), modules);
  }
}

}  // namespace memest
