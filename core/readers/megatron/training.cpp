// Megatron's precision, optimizer, kernels, recompute and offload.

#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

void read_optimizer_widths(const Section& flags) {
  const Entry aware = flags["use-precision-aware-optimizer"];
  if (!aware || !flags.find({"bf16", "fp16"})) return;
  const double master = flags["main-params-dtype"].dtype_bytes(4);
  flags.set(Field::master_bytes, flags["bf16"] && !flags["fp8-param-gather"] ? 2 : master, aware);
  flags.set(Field::moment_bytes,
            (flags["exp-avg-dtype"].dtype_bytes(4) + flags["exp-avg-sq-dtype"].dtype_bytes(4)) / 2,
            aware);
  flags.set(Field::gradient_copy_bytes, 0, aware);
  if (const Entry type = flags["main-grads-dtype"]; type.dtype_bytes(4) == 2)
    flags.set(Field::gradient_bytes, 2, type);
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
  if (const Entry fsdp = flags.find({"use-megatron-fsdp", "use-custom-fsdp", "use-torch-fsdp2"})) {
    flags.unmodelled(fsdp, "this FSDP's own buffers; its state is priced as evenly sharded");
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

void read_kernels(const Section& flags) {
  const Entry library = flags["transformer-impl"];
  const bool is_local = library.one_of("transformer_engine local") == "local";
  flags.set(Field::transformer_engine, !is_local, library);
  const Entry backend = flags["attention-backend"];
  // MindSpeed's local layers take a flash kernel from --use-flash-attn.
  const bool eager = (is_local && !flags["use-flash-attn"]) ||
                     matches_any("unfused local", backend.one_of("auto flash fused unfused local"));
  flags.set(Field::attention, eager ? "eager" : "flash", backend);
  flags.set(Field::flash_attn_library, backend.text() == "flash", backend);
  if (!flags["no-masked-softmax-fusion"])
    flags.set(Field::fused_softmax_seq, is_local ? 4096 : 16384, library);
  const Entry fused_loss = flags["cross-entropy-loss-fusion"];
  const char* fused_kind =
      flags["cross-entropy-fusion-impl"].one_of("native te") == "te" ? "in_place" : "compiled";
  flags.set(Field::loss, fused_loss ? fused_kind : "unfused", fused_loss);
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
  read_optimizer_widths(flags);
  read_update(flags, spec);
  read_kernels(flags);
  read_checkpoints(flags, spec.job());
  if (const Entry modules = flags["offload-modules"];
      modules && flags["fine-grained-activation-offloading"]) {
    flags.set(Field::offload_ops, known_names(flags, modules, kOffloadOps), modules);
  }
}

}  // namespace memest
