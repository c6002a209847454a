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
  const auto size = [&](Field field, Keys keys, double trainers) {
    const Entry entry = zero.find(keys);
    if (!is_auto(entry)) return;
    const bool is_known = spec.job().is_set(Field::hidden);
    if (is_known) zero.set(field, std::floor(trainers), entry);
    spec.notes.assumptions.push_back(fmt::format(
        "{} is auto: {}, {}", entry.key, to_text(spec.job().value(field)),
        is_known ? "as the Hugging Face Trainer sets it"
                 : "DeepSpeed's default; name the model's file first for the Trainer's value"));
  };
  const double hidden = spec.job().number(Field::hidden);
  size(Field::zero_reduce_bucket, {"reduce_bucket_size"}, hidden * hidden);
  size(Field::zero_prefetch, {"stage3_prefetch_bucket_size", "prefetch_bucket_size"},
       0.9 * hidden * hidden);
  size(Field::zero_persistence,
       {"stage3_param_persistence_threshold", "param_persistence_threshold"}, 10 * hidden);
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
  if (number == 0) add_once(spec.notes.assumptions, "ZeRO stage 0 is priced as PyTorch's DDP");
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
  root.section("activation_checkpointing");  // Refuses anything but a mapping.
  read_auto_sizes(zero, spec);
  read_deepspeed_precision(root, spec);
  apply_table(table, root, input.path);
  read_deepspeed_batch(root, spec);
  root.warn_of_unknown_keys();
}

}  // namespace memest
