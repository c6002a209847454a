// DeepSpeed's JSON. It holds no model, so it lies over a file that does.

#include "readers/pytorch/deepspeed.hpp"

#include <cmath>

#include "readers/formats.hpp"

namespace memest {
namespace {

bool is_auto(const Entry& entry) { return fold_key(entry.text()) == "auto"; }

Entry read_unless_auto(const Section& section, Field field, Keys keys) {
  Entry entry = unless_auto(section.find(keys));
  if (entry) section.set(field, entry.value, entry);
  return entry;
}

/// Lists those of these keys that are switched on.
void list_if_on(const Section& section, Keys keys, std::string_view what) {
  for (const std::string_view key : keys) {
    const Entry entry = section[key];
    const bool is_on = entry.value.is_map()
                           ? to_flag(entry.value["enabled"]).value_or(!entry.value.map().empty())
                           : entry && to_flag(entry.value) != false;
    if (is_on) section.unmodelled(entry, what);
  }
}

void read_zero_sizes(const Section& zero, Spec& spec) {
  // The Hugging Face Trainer fills in three sizes from the model's width.
  const auto size = [&](Field field, Keys keys, double trainers) {
    const Entry entry = zero.find(keys);
    if (read_unless_auto(zero, field, keys) || !entry) return;
    const bool is_known = spec.job().is_set(Field::hidden);
    if (is_known) zero.set(field, std::floor(trainers), entry);
    spec.notes.assumptions.push_back(fmt::format(
        "{} is auto: {}, {}", entry.key, to_text(spec.job().value(field)),
        is_known ? "as the Hugging Face Trainer sets it"
                 : "DeepSpeed's default; name the model's file first for the Trainer's value"));
  };
  const double hidden = spec.job().number(Field::hidden);
  size(Field::zero_reduce_bucket, {"reduce_bucket_size"}, hidden * hidden);
  read_unless_auto(zero, Field::zero_overlap, {"overlap_comm"});
  read_unless_auto(zero, Field::zero_contiguous, {"contiguous_gradients"});
  size(Field::zero_prefetch, {"stage3_prefetch_bucket_size", "prefetch_bucket_size"},
       0.9 * hidden * hidden);
  size(Field::zero_persistence,
       {"stage3_param_persistence_threshold", "param_persistence_threshold"}, 10 * hidden);
  read_unless_auto(zero, Field::zero_max_live,
                   {"stage3_max_live_parameters", "max_live_parameters"});
  read_unless_auto(zero, Field::zero_reuse_distance,
                   {"stage3_max_reuse_distance", "max_reuse_distance"});
  read_unless_auto(zero, Field::zero_sub_group, {"sub_group_size"});
}

void read_zero_section(const Section& root, Spec& spec) {
  constexpr std::string_view kKey = "zero_optimization";
  const Section zero(spec, root.section(kKey).value(), "zero_optimization.");
  if (const Entry stage = zero["stage"]) {
    read_zero_stage(stage, spec);
  } else {
    zero.set(Field::sharding, "none", stage);
  }
  read_zero_sizes(zero, spec);
  if (is_auto(zero["stage"]) ||
      spec.job().sharding() != Sharding::none) {  // Stage 0 has no offload.
    // The older flags stand for the cpu device.
    read_unless_auto(zero, Field::offload_optimizer, {"cpu_offload"});
    read_offload_device(zero, Field::offload_optimizer, "offload_optimizer.device", spec);
  }
  const bool may_be_stage3 = is_auto(zero["stage"]) || spec.job().sharding() == Sharding::zero3;
  if (may_be_stage3) {  // DeepSpeed reads these in no other stage.
    read_unless_auto(zero, Field::offload_params, {"cpu_offload_params", "cpu_offload_param"});
    read_offload_device(zero, Field::offload_params, "offload_param.device", spec);
    read_unless_auto(zero, Field::offload_fraction, {"offload_optimizer.ratio"});
    if (const Entry mics = unless_auto(zero["mics_shard_size"]); mics.number(0) > 0)
      zero.set(Field::dp_shard, mics.value, mics);
    if (const Entry hpz = unless_auto(zero["zero_hpz_partition_size"]); hpz.number(1) > 1)
      zero.unmodelled(hpz, "a second copy of the weights, shared out over this many ranks");
  }
  list_if_on(zero,
             {"zero_quantized_weights", "zero_quantized_nontrainable_weights",
              "zero_quantized_gradients", "zeropp_loco_param"},
             "priced without quantisation");
  list_if_on(zero, {"zenflow"}, "the state of the gradients that are updated on the device");
  list_if_on(zero,
             {"stage3_model_persistence_threshold", "model_persistence_threshold",
              "stage3_module_granularity_threshold", "leaf_module"},
             "weights are priced as gathered, or kept whole, tensor by tensor");
  // The all-gather after a step writes into the weights themselves.
  zero.warn_of_unknown_keys(
      "allgather_* reduce_scatter round_robin_gradients *_on_model_save *_pin_memory "
      "offload_* cpu_offload* mics_* zero_hpz_* ignore_unused_parameters *checkpoint* "
      "load_from_fp32_weights memory_efficient_linear use_multi_rank_* log_* _*");
}

void read_deepspeed_precision(const Section& root, Spec& spec) {
  const Entry bf16 = root.find({"bf16.enabled", "bfloat16.enabled"});
  const Entry fp16 = root["fp16.enabled"];
  const Entry autocast = unless_auto(root["torch_autocast.enabled"]);
  const bool is_bf16 = unless_auto(bf16).flag(false);
  const bool is_fp16 = unless_auto(fp16).flag(false);
  if (is_bf16 && is_fp16) refuse("{}: bf16 is enabled too; turn one of them off", fp16.place());
  if (is_bf16 || is_fp16) {
    root.set(Field::precision, is_bf16 ? "mixed_bf16" : "mixed_fp16", is_bf16 ? bf16 : fp16);
  } else if (!is_auto(bf16) && !is_auto(fp16) && (bf16 || fp16 || autocast.flag(false))) {
    const Entry& off = bf16 ? bf16 : fp16;
    const Entry& cause = autocast.flag(false) ? autocast : off;
    root.set(Field::precision, autocast.flag(false) ? "amp_bf16" : "fp32", cause);
    // ZeRO updates a copy of its partition even where the weights are fp32 themselves.
    if (spec.job().sharding() != Sharding::none) root.set(Field::master_bytes, 4, cause);
  } else if (!bf16 && !fp16 && !spec.job().is_stated(Field::precision)) {
    spec.notes.assumptions.emplace_back(
        "the trainer turns bf16 on; the DeepSpeed file does not, and alone it would train in fp32, "
        "which --set precision=fp32 prices");
  }
  const Entry master = unless_auto(
      root.find({"bf16.bf16_master_weights_and_grads", "fp16.fp16_master_weights_and_grads"}));
  if (master.flag(false)) root.set(Field::master_bytes, 2, master);
  const Entry moments = unless_auto(root["bf16.bf16_optimizer_states"]);
  if (moments.flag(false)) root.set(Field::moment_bytes, 2, moments);
  if (const Entry sum = unless_auto(root["data_types.grad_accum_dtype"]))
    root.set(Field::gradient_bytes, sum.dtype_bytes(4), sum);
  if (const Entry wire = unless_auto(root["communication_data_type"]); wire.dtype_bytes(2) > 2)
    root.unmodelled(wire, "a copy of the reduce bucket in this type");
}

void read_deepspeed_batch(const Section& root, Spec& spec) {
  const Entry global = read_unless_auto(root, Field::global_batch, {"train_batch_size"});
  const Entry size = read_unless_auto(root, Field::micro_batch, {"train_micro_batch_size_per_gpu"});
  const Entry count = read_unless_auto(root, Field::micro_batches, {"gradient_accumulation_steps"});
  if (global && !root["train_micro_batch_size_per_gpu"] && !root["gradient_accumulation_steps"])
    spec.set_format_default(Field::micro_batches, 1, "DeepSpeed's default, " + global.place());
  const Job& job = spec.job();
  if (!global || !size || !count || job.is_stated(Field::devices) || job.is_stated(Field::dp))
    return;
  // All three together tell the number of ranks, which the file does not state.
  const double ranks = global.number(1) / (size.number(1) * count.number(1));
  if (ranks == std::floor(ranks)) root.set(Field::dp, ranks, global);
}

void read_deepspeed_optimizer(const Section& root) {
  const Entry type = unless_auto(root["optimizer.type"]);
  if (!type) return;
  const std::string name = fold_name(type.text());
  const bool is_torch = unless_auto(root["optimizer.params.torch_adam"]).flag(false);
  const char* optimizer = is_torch ? "adamw_foreach" : "adamw";
  if (matches_any("sgd *lion *adagrad", name)) {
    optimizer = "sgd";  // Each keeps one value for a weight.
  } else if (name == "muon") {
    optimizer = "muon";
  } else if (!matches_any("adam adamw fusedadam *cpuadam muadam muadamw", name)) {
    root.unmodelled(type, "priced as AdamW");
  }
  root.set(Field::optimizer, optimizer, type);
}

void read_deepspeed_checkpointing(const Section& root, Spec& spec) {
  const Section section(spec, root.section("activation_checkpointing").value(),
                        "activation_checkpointing.");
  if (section.is_empty()) return;
  spec.notes.assumptions.emplace_back(
      "activation_checkpointing does not turn checkpointing on; if the script does, pass "
      "--recompute full");
  read_unless_auto(section, Field::split_checkpoints, {"partition_activations"});
  list_if_on(section, {"cpu_checkpointing", "contiguous_memory_optimization"},
             "kept inputs are priced as separate tensors on the device");
  section.warn_of_unknown_keys("number_checkpoints synchronize_* profile _*");
}

}  // namespace

Entry unless_auto(Entry entry) {
  if (is_auto(entry)) entry.value = {};
  return entry;
}

void read_zero_stage(const Entry& stage, Spec& spec) {
  if (!unless_auto(stage)) {
    return spec.set_format_default(Field::sharding, "zero2", "accelerate's default zero_stage");
  }
  const double number = stage.number(0);
  if (number != std::floor(number) || number < 0 || number > 3)
    refuse("{}: must be 0, 1, 2 or 3, not {}", stage.place(), in_quotes(stage.text()));
  spec.set(Field::sharding, number == 0 ? "none" : fmt::format("zero{}", static_cast<int>(number)),
           stage.place());
  if (number == 0) add_once(spec.notes.assumptions, "ZeRO stage 0 is priced as PyTorch's DDP");
}

void read_offload_device(const Section& section, Field field, std::string_view key, Spec& spec) {
  const Entry device = unless_auto(section[key]);
  if (!device) return;
  const std::string name = fold_key(device.text());
  if (!matches_any("none cpu nvme", name)) {
    refuse("{}: cannot be {}{}", device.place(), in_quotes(name),
           suggestion_and_list(name, {"none", "cpu", "nvme"}));
  }
  section.set(field, name != "none", device);
  if (name == "nvme") add_once(spec.notes.assumptions, "host_bytes includes what goes to NVMe");
}

void read_deepspeed(const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  spec.set_format_default(Field::runtime, "transformers", input.path);
  std::erase_if(spec.notes.unmodelled,
                [](const std::string& note) { return note.starts_with(kDeepSpeedFileKey); });
  read_zero_section(root, spec);
  read_deepspeed_precision(root, spec);
  read_unless_auto(root, Field::tp, {"tensor_parallel.tp.tp_size"});
  if (const Entry tp = unless_auto(root["tensor_parallel.autotp_size"]); tp.number(0) != 0)
    root.set(Field::tp, tp.value, tp);
  read_deepspeed_batch(root, spec);
  read_deepspeed_optimizer(root);
  read_deepspeed_checkpointing(root, spec);
  list_if_on(root,
             {"amp", "compile", "pipeline", "hybrid_engine", "compression_training", "elasticity",
              "sparse_attention", "sparse_gradients", "weight_quantization", "data_efficiency",
              "curriculum_learning", "progressive_layer_drop", "sequence_parallel_size"},
             "priced without it");
  root.warn_of_unknown_keys(
      "_* scheduler gradient_clipping steps_per_print wall_clock_breakdown memory_breakdown "
      "dump_state prescale_gradients gradient_predivide_factor zero_allow_untested_optimizer "
      "zero_force_ds_cpu_optimizer aio checkpoint flops_profiler comms_logger tensorboard wandb "
      "comet csv_monitor");
}

}  // namespace memest
