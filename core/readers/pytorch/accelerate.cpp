// accelerate's YAML. It holds no model, so it lies over a file that does.

#include "readers/formats.hpp"
#include "readers/pytorch/deepspeed.hpp"

namespace memest {
namespace {

/// FSDP1's strategies, in the order of the numbers that older files give them.
constexpr std::string_view kFsdpStrategies =
    "full_shard shard_grad_op no_shard hybrid_shard hybrid_shard_zero2";

/// accelerate writes 'no' for a setting that is off; without quotes, YAML may make it a flag.
bool is_switched_off(const Entry& entry) {
  return matches_any("no false", fold_key(entry.text("no")));
}

void read_fsdp_strategy(const Section& root, const Section& fsdp, const Entry& strategy) {
  const std::vector<std::string> names = split(kFsdpStrategies);
  std::string name = fold_key(strategy.text());
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (name == std::to_string(index + 1)) name = names[index];
  }
  if (name.starts_with('_')) name.erase(0, 1);
  if (!matches_any(kFsdpStrategies, name)) {
    refuse("{}: cannot be {}{}", strategy.place(), in_quotes(name),
           suggestion_and_list(name, names));
  }
  if (name == "no_shard") return fsdp.set(Field::sharding, "none", strategy);
  fsdp.set(Field::reshard_after_forward, name == "full_shard" || name == "hybrid_shard", strategy);
  // The hybrid strategies shard within a machine.
  if (const Entry processes = root["num_processes"]; processes && name.starts_with("hybrid")) {
    fsdp.set(Field::dp_shard, processes.number(1) / std::max(1.0, root["num_machines"].number(1)),
             strategy);
  }
}

void read_fsdp_config(const Section& root, const Entry& type, Spec& spec) {
  const Section fsdp = root.section("fsdp_config");
  root.set(Field::sharding, "fsdp", type);
  const Entry reshard = fsdp["fsdp_reshard_after_forward"];
  if (const Entry strategy = fsdp["fsdp_sharding_strategy"]) {
    read_fsdp_strategy(root, fsdp, strategy);
  } else if (reshard.value.is_text() && !to_flag(reshard.value).has_value()) {
    read_fsdp_strategy(root, fsdp, reshard);
  } else if (reshard) {
    fsdp.set(Field::reshard_after_forward, reshard.flag(true), reshard);
  }
  if (fsdp["fsdp_version"].number(1) != 2 && spec.job().sharding() == Sharding::fsdp)
    add_once(spec.notes.assumptions, "FSDP1 is priced as FSDP2");
  // The update runs where the weights are.
  fsdp.read(Field::offload_params, {"fsdp_offload_params"});
  fsdp.read(Field::offload_optimizer, {"fsdp_offload_params"});
  if (const Entry entry = fsdp["fsdp_activation_checkpointing"]; entry.flag(false))
    fsdp.set(Field::recompute, "full", entry);
  const auto priced_only_as = [&](Keys keys, std::string_view value, std::string_view what) {
    const Entry entry = fsdp.find(keys);
    if (fold_key(entry.text(value)) != value) fsdp.unmodelled(entry, what);
  };
  priced_only_as({"fsdp_auto_wrap_policy"}, "transformer_based_wrap",
                 "each layer is priced as one unit");
  priced_only_as({"fsdp_backward_prefetch", "fsdp_backward_prefetch_policy"}, "backward_pre",
                 "backward is priced with one layer fetched ahead");
  if (const Entry entry = fsdp["fsdp_forward_prefetch"]; entry.flag(false))
    fsdp.unmodelled(entry, "one more gathered layer in forward");
  fsdp.warn_of_unknown_keys(
      "fsdp_cpu_ram_efficient_loading fsdp_state_dict_type fsdp_sync_module_states "
      "fsdp_use_orig_params fsdp_transformer_layer_cls_to_wrap fsdp_min_num_params");
}

void read_inline_deepspeed(const Section& root, Spec& spec) {
  const Section settings = root.section("deepspeed_config");
  read_zero_stage(settings["zero_stage"], spec);
  read_offload_device(settings, Field::offload_optimizer, "offload_optimizer_device", spec);
  if (spec.job().sharding() == Sharding::zero3)
    read_offload_device(settings, Field::offload_params, "offload_param_device", spec);
  if (const Entry count = unless_auto(settings["gradient_accumulation_steps"]))
    settings.set(Field::micro_batches, count.value, count);
  const bool was_given = std::ranges::any_of(spec.documents, [](const Value& document) {
    return !look_up(document, "zero_optimization").is_null();
  });
  if (const Entry file = settings[kDeepSpeedFileKey]; file && !was_given)
    settings.unmodelled(file, "memest does not follow it; pass it as a further file");
  settings.warn_of_unknown_keys(
      "deepspeed_* gradient_clipping zero3_init_flag zero3_save_16bit_model offload_param_device "
      "*_nvme_path");
}

void read_parallelism_config(const Section& root) {
  const Section degrees = root.section("parallelism_config");
  degrees.read(Field::tp, {"parallelism_config_tp_size"});
  const Entry context = degrees.read(Field::cp, {"parallelism_config_cp_size"});
  // PyTorch's alltoall passes the keys and values round a ring.
  const Entry exchange = degrees["parallelism_config_cp_comm_strategy"];
  if (context.number(1) > 1) {
    const bool is_ring = fold_name(exchange.text()) == "alltoall";
    degrees.set(Field::cp_algorithm, is_ring ? "ring" : "all_gather", exchange);
  }
  if (const Entry ulysses = degrees["parallelism_config_sp_size"]; ulysses.number(1) > 1) {
    if (context.number(1) > 1)
      refuse("{}: cp_size is above 1 too; use one of them", ulysses.place());
    degrees.set(Field::cp, ulysses.value, ulysses);
    degrees.set(Field::cp_algorithm, "all_to_all", ulysses);
  }
  const Entry replicas = degrees["parallelism_config_dp_replicate_size"];
  const Entry shards = degrees.read(Field::dp_shard, {"parallelism_config_dp_shard_size"});
  if (replicas && shards) degrees.set(Field::dp, replicas.number(1) * shards.number(1), replicas);
  if (replicas && !shards) degrees.set(Field::shard_replicas, replicas.value, replicas);
  degrees.warn_of_unknown_keys("*_backend parallelism_config_sp_*");
}

void read_mixed_precision(const Section& root, bool is_deepspeed, Spec& spec) {
  const Entry entry = root["mixed_precision"];
  if (!entry) return;
  // A script may still load the model in 16 bits, so an earlier file's word stands.
  if (is_switched_off(entry)) return spec.imply(Field::precision, "fp32", entry.place());
  const std::string name = fold_key(entry.text());
  if (!matches_any("bf16 fp16 fp8", name)) {
    refuse("{}: cannot be {}{}", entry.place(), in_quotes(name),
           suggestion_and_list(name, {"no", "bf16", "fp16", "fp8"}));
  }
  if (name == "fp8") root.unmodelled(entry, "priced as bf16");
  const char* mixed = name == "fp16" ? "mixed_fp16" : "mixed_bf16";
  const Value precision = is_deepspeed ? mixed : "amp_bf16";
  // To state it again would void the byte widths that DeepSpeed's own file gave.
  if (spec.job().value(Field::precision) != precision) root.set(Field::precision, precision, entry);
}

}  // namespace

void read_accelerate(const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  spec.set_format_default(Field::runtime, "transformers", input.path);
  root.read(Field::devices, {"num_processes"});
  const Entry type = root["distributed_type"];
  const std::string name = fold_key(type.text());
  if ((!type || name.empty()) &&
      (!root["fsdp_config"].value.map().empty() || !root["deepspeed_config"].value.map().empty())) {
    refuse("{}: distributed_type is missing; set it to FSDP or DEEPSPEED, or to NO", input.path);
  }
  if (name == "fsdp") {
    read_fsdp_config(root, type, spec);
  } else if (name == "deepspeed") {
    read_inline_deepspeed(root, spec);
  } else if (is_switched_off(type) || name.starts_with("multi_")) {
    spec.imply(Field::sharding, "none", type.place());
  } else {
    refuse("{}: memest cannot price {}; it prices NO, MULTI_GPU, FSDP and DEEPSPEED", type.place(),
           in_quotes(type.text()));
  }
  read_parallelism_config(root);
  read_mixed_precision(root, name == "deepspeed", spec);
  if (const Entry backend = root.find({"dynamo_config.dynamo_backend", "dynamo_backend"});
      !is_switched_off(backend)) {
    root.unmodelled(backend, "the model is priced as eager, not compiled");
  }
  root.warn_of_unknown_keys(
      "compute_environment debug downcast_bf16 enable_cpu_affinity gpu_ids machine_rank main_* "
      "num_machines rdzv_* same_network tpu_* use_cpu command* fsdp_config deepspeed_config "
      "fp8_config megatron_lm_config ipex_config mpirun_config");
}

}  // namespace memest
