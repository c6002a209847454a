// Megatron's precision, optimizer, recompute and offload.

#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

void read_precision_aware_widths(const Section& flags, Spec& spec) {
  const Entry aware = flags["use-precision-aware-optimizer"];
  if (!aware || !flags.find({"bf16", "fp16"})) return;
  flags.set(Field::moment_bytes,
            (flags["exp-avg-dtype"].dtype_bytes(4) + flags["exp-avg-sq-dtype"].dtype_bytes(4)) / 2,
            aware);
  if (const Entry type = flags["main-grads-dtype"]; type.dtype_bytes(4) == 2)
    flags.set(Field::gradient_bytes, 2, type);

  // Else Transformer Engine's Adam holds the master, and reads gradients in their own type.
  const double main = flags["main-params-dtype"].dtype_bytes(4);
  const bool has_other_recipe = flags["fp8-recipe"].text("delayed") != "delayed";
  const auto updates_in_fp32 = [=](const Job& job) {
    const bool is_fp8 = job.fp8() != Fp8::none && job.fp8() != Fp8::nvfp4;
    const bool is_other = is_fp8 ? job.fp8() != Fp8::delayed : has_other_recipe;
    return job.offload_optimizer() || (main == 4 && is_other);
  };
  const auto master = [=](const Job& job) -> Value {
    if (updates_in_fp32(job)) return 4;
    // A bf16 weight is the upper half of its master, so only the lower half is stored.
    return job.precision() == Precision::mixed_bf16 && !job.fp8_weights() ? 2 : main;
  };
  const auto copy = [=](const Job& job) -> Value {
    return updates_in_fp32(job) && job.gradient_bytes() < 4 ? 4 : 0;
  };
  spec.follow(Field::master_bytes, master, aware.place());
  spec.follow(Field::gradient_copy_bytes, copy, aware.place());
}

void read_update(const Section& flags, const Spec& spec) {
  const Entry name = flags["optimizer"];
  const std::string optimizer = name.text() == "dist_muon" ? "muon" : name.text("adam");
  const bool is_known = spec.registry().optimizers.entry(optimizer) != nullptr;
  flags.set(Field::optimizer, is_known ? optimizer : "adam", name);
  if (!is_known) flags.unmodelled(name, "priced as Adam");
  const Entry distributed = flags["use-distributed-optimizer"];
  flags.set(Field::sharding, distributed || name.text() == "dist_muon" ? "zero1" : "none",
            distributed);
  if (const Entry fsdp = flags["use-torch-fsdp2"]) {
    flags.unmodelled(
        fsdp,
        fmt::format("this FSDP's own buffers; its state is priced as evenly sharded {}", kAdds));
  }
  if (flags.find({"use-megatron-fsdp", "use-custom-fsdp", "use-torch-fsdp2"})) {
    const Entry strategy = flags["data-parallel-sharding-strategy"];
    const std::map<std::string, const char*> shardings = {{"optim_grads_params", "zero3"},
                                                          {"optim_grads", "zero2"},
                                                          {"optim", "zero1"},
                                                          {"no_shard", "none"}};
    const char* sharding =
        shardings.at(strategy.one_of("optim_grads_params optim_grads optim no_shard"));
    flags.set(Field::sharding, flags["use-torch-fsdp2"] ? "fsdp" : sharding, strategy);
  }
}

/// The known names of a list; the others are listed as unmodelled.
Value::List known_names(const Section& flags, const Entry& entry, std::string_view choices) {
  Value::List known;
  for (const Value& name : entry.value.list()) {
    if (find_choice(choices, name.text())) {
      known.push_back(name);
    } else {
      flags.unmodelled({name, entry.key}, fmt::format("its tensors are priced as kept {}", kSaves));
    }
  }
  return known;
}

void read_checkpoints(const Section& flags, const Job& job) {
  const Entry granularity = flags["recompute-granularity"];
  const Entry selective = flags.find({"recompute-activations", "moe-layer-recompute"});
  flags.set(Field::recompute, granularity.text(flags["checkpoint-activations"] ? "full" : "none"),
            granularity);
  if (flags["recompute-activations"] || (selective && job.recompute() == Recompute::none)) {
    flags.set(Field::recompute, "selective", selective);
  }
  const Entry modules = flags["recompute-modules"];
  Value::List ops = modules ? known_names(flags, modules, kRecomputeOps) : Value::List{"core_attn"};
  if (flags["moe-layer-recompute"]) ops.emplace_back("moe");
  flags.set(Field::recompute_ops, ops, modules);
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
  read_precision_aware_widths(flags, spec);
  read_update(flags, spec);
  read_checkpoints(flags, spec.job());
  if (const Entry modules = flags["offload-modules"];
      modules && flags["fine-grained-activation-offloading"]) {
    flags.set(Field::offload_ops, known_names(flags, modules, kOffloadOps), modules);
  }
  read_megatron_tuning(flags, spec);
}

}  // namespace memest
