// accelerate's YAML. It holds no model, so it lies over a file that does.

#include "readers/builtin.hpp"
#include "readers/pytorch/deepspeed.hpp"

namespace memest {
namespace {

/// accelerate writes 'no' for a setting that is off; without quotes, YAML may make it a flag.
bool is_switched_off(const Entry& entry) {
  return matches_any("no false", fold_key(entry.text("no")));
}

void read_inline_deepspeed(const Section& settings, Spec& spec) {
  read_zero_stage(settings["zero_stage"], spec);
  const bool was_given = std::ranges::any_of(spec.documents, [](const Value& document) {
    return !look_up(document, "zero_optimization").is_null();
  });
  if (const Entry file = settings[kDeepSpeedFileKey]; file && !was_given)
    settings.unmodelled(file, "memest does not follow it; pass it as a further file");
}

/// Without a policy, accelerate wraps no layer.
void note_missing_wrap(const Section& settings, Spec& spec) {
  const std::string policy =
      settings["fsdp_auto_wrap_policy"].one_of("no_wrap transformer_based_wrap size_based_wrap");
  if (policy != "no_wrap" || spec.job().sharding() != Sharding::fsdp) return;
  add_once(spec.notes.unmodelled,
           fmt::format("fsdp_auto_wrap_policy = NO_WRAP, which is also its default: all layers are "
                       "gathered at once, but each is priced as one unit {}",
                       kAdds));
}

/// The update runs where the weights are.
void follow_offload(const Entry& offload, Spec& spec) {
  if (!offload) return;
  const auto rule = [](const Job& job) { return job.offload_params(); };
  spec.follow(Field::offload_optimizer, rule, offload.place());
}

bool trains_few_weights(const Job& job) { return job.lora_rank() > 0 || job.freeze(); }

/// accelerate leaves the weights in the type that they were loaded in, which an earlier file may
/// have stated. The exception is FSDP with mixed precision, which widens those that it trains.
void follow_loaded_type(const Entry& entry, bool is_mixed, Spec& spec) {
  // A recipe's tool has its own rule, which sees the sharding of this file too.
  if (std::ranges::count(spec.followers, Field::precision, &Follower::field) > 0 && spec.recipe) {
    return;
  }
  const bool is_known = spec.job().level_of(Field::precision) >= level::first_file;
  if (!is_mixed) spec.imply(Field::precision, "fp32", entry.place());
  const auto rule = [=](const Job& job) {
    if (trains_few_weights(job))
      return is_known ? Value() : Value(static_cast<double>(Precision::bf16));
    const bool widens = is_mixed && job.sharding() == Sharding::fsdp;
    return widens ? Value(static_cast<double>(Precision::amp_bf16)) : Value();
  };
  spec.follow(Field::precision, rule, is_known ? spec.origin(Field::precision) : entry.place());
}

void read_mixed_precision(const Section& root, std::string_view type, Spec& spec) {
  const Entry entry = root["mixed_precision"];
  if (!entry) return;
  if (is_switched_off(entry)) return follow_loaded_type(entry, false, spec);
  const std::string name = fold_key(entry.text());
  if (!matches_any("bf16 fp16 fp8", name)) {
    refuse("{}: cannot be {}{}", entry.place(), in_quotes(name),
           suggestion_and_list(name, {"no", "bf16", "fp16", "fp8"}));
  }
  if (name == "fp8") root.unmodelled(entry, "priced as bf16");
  if (type != "deepspeed") {
    root.set(Field::autocast, true, entry);
    if (type == "fsdp" && spec.job().fsdp_version() == 2) root.set(Field::reduce_bytes, 2, entry);
    return follow_loaded_type(entry, true, spec);
  }
  const Value precision = name == "fp16" ? "mixed_fp16" : "mixed_bf16";
  // To state it again would void the byte widths that DeepSpeed's own file gave.
  if (spec.job().value(Field::precision) != precision) root.set(Field::precision, precision, entry);
}

}  // namespace

void read_accelerate(const Value& table, const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  const Entry type = root["distributed_type"];
  const std::string name = fold_key(type.text());
  if ((!type || name.empty()) &&
      (!root["fsdp_config"].value.map().empty() || !root["deepspeed_config"].value.map().empty())) {
    refuse("{}: distributed_type is missing; set it to FSDP or DEEPSPEED, or to NO", input.path);
  }
  if (name == "deepspeed") {
    read_inline_deepspeed(root.section("deepspeed_config"), spec);
  } else if (is_switched_off(type) || name.starts_with("multi_")) {
    spec.imply(Field::sharding, "none", type.place());
  } else if (name != "fsdp") {
    refuse("{}: memest cannot price {}; it prices NO, MULTI_GPU, FSDP and DEEPSPEED", type.place(),
           in_quotes(type.text()));
  }
  const Job before = spec.job();
  apply_table(table, root, input.path);
  if (name == "deepspeed") follow_zero_stage(before, type.place(), spec);
  if (name == "fsdp") {
    note_missing_wrap(root.section("fsdp_config"), spec);
    follow_offload(root["fsdp_config.fsdp_offload_params"], spec);
  }
  read_mixed_precision(root, name, spec);
  root.warn_of_unknown_keys();
}

}  // namespace memest
