// DeepSpeed's JSON. It holds no model, so it lies over a file that does.

#include "readers/pytorch/deepspeed.hpp"

#include <cmath>

#include "readers/builtin.hpp"

namespace memest {
namespace {

bool is_auto(const Entry& entry) { return fold_key(entry.text()) == "auto"; }

/// A key's value, unless it is "auto", which leaves it to the training script.
Entry unless_auto(Entry entry) {
  if (is_auto(entry)) entry.value = {};
  return entry;
}

/// The Hugging Face Trainer fills in three sizes from the model's width.
void read_auto_sizes(const Section& zero, Spec& spec) {
  const auto size = [&](Field field, Keys keys, const char* formula, double (*of_width)(double)) {
    const Entry entry = zero.find(keys);
    if (!is_auto(entry)) return;
    const auto rule = [of_width](const Job& job) {
      if (!job.is_set(Field::hidden)) return Value();
      return Value(std::floor(std::min(of_width(job.number(Field::hidden)), kLargestSize)));
    };
    spec.follow(field, rule, entry.place());
    spec.notes.assumptions.push_back(
        fmt::format("{} is auto: {}, as the Hugging Face Trainer sets it", entry.key, formula));
  };
  size(Field::zero_reduce_bucket, {"reduce_bucket_size"}, "hidden x hidden",
       [](double hidden) { return hidden * hidden; });
  size(Field::zero_prefetch, {"stage3_prefetch_bucket_size", "prefetch_bucket_size"},
       "0.9 x hidden x hidden", [](double hidden) { return 0.9 * hidden * hidden; });
  size(Field::zero_persistence,
       {"stage3_param_persistence_threshold", "param_persistence_threshold"}, "10 x hidden",
       [](double hidden) { return 10 * hidden; });
}

/// A scalar in the place of one of these would read as a mapping without keys.
void check_mappings(const Section& root) {
  for (const std::string& path :
       split("activation_checkpointing bf16 bfloat16 fp16 torch_autocast data_types "
             "tensor_parallel optimizer optimizer.params zero_optimization.offload_optimizer "
             "zero_optimization.offload_param")) {
    root.section(path);
  }
}

/// Without ZeRO, DeepSpeed's own Adam widens each gradient before it flattens them all.
void note_stage0_update(const Section& root, const Job& job) {
  const Entry type = root["optimizer.type"];
  if (job.sharding() == Sharding::none && matches_any("adam adamw", fold_key(type.text())) &&
      !root["optimizer.params.torch_adam"].flag(false) && job.precision() != Precision::fp32) {
    root.unmodelled(type, fmt::format("in stage 0, a second fp32 copy of the gradients {}", kAdds));
  }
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
  } else if (!bf16 && !fp16 && !spec.job().is_stated(Field::precision)) {
    spec.notes.assumptions.emplace_back(
        "the trainer turns bf16 on; the DeepSpeed file does not, and alone it would train in fp32, "
        "which --set precision=fp32 prices");
  }
}

void read_deepspeed_batch(const Section& root, Spec& spec) {
  const Entry global = unless_auto(root["train_batch_size"]);
  const Entry size = unless_auto(root["train_micro_batch_size_per_gpu"]);
  const Entry count = unless_auto(root["gradient_accumulation_steps"]);
  if (global && !root["train_micro_batch_size_per_gpu"] && !root["gradient_accumulation_steps"])
    spec.set_format_default(Field::micro_batches, 1, "DeepSpeed's default, " + global.place());
  const Job& job = spec.job();
  if (!global || !size || !count || job.is_stated(Field::devices) || job.is_stated(Field::dp))
    return;
  // All three together tell the number of ranks, which the file does not state.
  const double ranks = global.number(1) / (size.number(1) * count.number(1));
  if (ranks == std::floor(ranks)) root.set(Field::dp, ranks, global);
}

}  // namespace

void read_zero_stage(const Entry& stage, Spec& spec) {
  if (!unless_auto(stage)) {
    return spec.set_format_default(Field::sharding, "zero2", "accelerate's default zero_stage");
  }
  const double number = stage.number(0);
  if (number != std::floor(number) || number < 0 || number > 3)
    refuse("{}: must be 0, 1, 2 or 3, not {}", stage.place(), in_quotes(stage.text()));
  spec.set(Field::sharding, number == 0 ? "none" : fmt::format("zero{}", static_cast<int>(number)),
           stage.place());
}

void follow_zero_stage(const Job& before, const std::string& place, Spec& spec) {
  using Stages = bool (*)(Sharding);
  const auto only_in = [&](Stages stages, Field field, const Follower::Rule& otherwise) {
    if (spec.job().level_of(field) == before.level_of(field)) return;
    const auto rule = [=](const Job& job) {
      return stages(job.sharding()) ? Value() : otherwise(job);
    };
    spec.follow(field, rule, std::string(spec.origin(field)));
  };
  const Stages sharded = [](Sharding stage) { return stage != Sharding::none; };
  only_in(sharded, Field::offload_optimizer, [](const Job&) { return Value(0); });
  only_in(shards_weights, Field::offload_params, [](const Job&) { return Value(0); });
  only_in(shards_weights, Field::offload_fraction, [](const Job&) { return Value(1); });
  only_in(shards_weights, Field::dp_shard,
          [](const Job& job) { return Value(job.number(Field::dp)); });
  // Stage 0 has no buckets, which is what tells it from DDP.
  const std::string stated = spec.origin(Field::zero_contiguous);
  spec.follow(
      Field::zero_contiguous,
      [](const Job& job) { return job.sharding() == Sharding::none ? Value(0) : Value(); },
      stated.empty() ? place : stated);
}

void read_deepspeed(const Value& table, const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  std::erase_if(spec.notes.unmodelled,
                [](const std::string& note) { return note.starts_with(kDeepSpeedFileKey); });
  const Section zero(spec, root.section("zero_optimization").value(), "zero_optimization.");
  if (const Entry stage = zero["stage"]) {
    read_zero_stage(stage, spec);
  } else {
    zero.set(Field::sharding, "none", stage);
  }
  check_mappings(root);
  read_auto_sizes(zero, spec);
  read_deepspeed_precision(root, spec);
  const Job before = spec.job();
  apply_table(table, root, input.path);
  follow_zero_stage(before, input.path, spec);
  note_stage0_update(root, spec.job());
  read_deepspeed_batch(root, spec);
  root.warn_of_unknown_keys();
}

}  // namespace memest
