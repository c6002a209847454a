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
  apply_table(table, root, input.path);
  read_mixed_precision(root, name == "deepspeed", spec);
  root.warn_of_unknown_keys();
}

}  // namespace memest
