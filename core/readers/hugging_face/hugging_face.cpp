// Hugging Face's config.json. What its keys mean for each model type is in configs/families/.

#include <deque>

#include "readers/builtin.hpp"
#include "readers/family.hpp"

namespace memest {
namespace {

/// The classes that end in the language model's head, which is what memest prices.
constexpr std::array<std::string_view, 3> kLanguageModelClasses = {"ForCausalLM", "LMHeadModel",
                                                                   "ForConditionalGeneration"};

/// The family that reads this type as a language model or, for a `module`, as an encoder.
const Family& family_for(const std::string& type, const Entry& from, bool is_module, Spec& spec) {
  const Family* family = spec.registry().families.find(type);
  if (family != nullptr && family->reads_config_json &&
      is_module == (family->data["fields"]["role"].text() == "encoder")) {
    return *family;
  }
  if (spec.unknown_structure.empty()) {
    spec.unknown_structure = fmt::format(
        "{}: memest does not know the structure of the model type {}. There are three ways on: "
        "describe it in a family file, which needs no compiler (docs/families.md), and pass its "
        "folder as --hooks-dir; measure it with `python -m memest.census`; or write a plugin, "
        "which `memest hooks new NAME` starts",
        from.place(), in_quotes(type));
  }
  return *spec.registry().families.find("unknown");
}

/// A model made of parts, such as a language model and a vision encoder. The rules of the whole,
/// its notes too, may read the parts' keys, so they all run here.
void read_parts(const Section& root, const Family& family, Rules& whole, Spec& spec) {
  std::deque<Rules> configs;
  for (const auto& [key, part] : family.data["parts"].map()) {
    if (!root[key] && to_flag(part["optional"]) == true) continue;
    const bool is_flat = !root[key] && to_flag(part["or_top_level"]) == true;
    Value stated = root[key] ? root.section(key).value() : part["if_absent"];
    if (is_flat) stated = root.value();
    const Entry type = to_flag(part["typed"]) == true ? root[key + ".model_type"] : Entry{};
    const std::string name = type.text(part["family"].text());
    const std::string& module = part["module"].text();
    const Family& own = family_for(name, type, !module.empty(), spec);
    Rules& config =
        configs.emplace_back(own.data, Section(spec, stated, is_flat ? "" : key + "."), own.name);
    config.state_fields(module.empty() ? spec : spec.module(module));
    if (!module.empty()) spec.module(module).set(Field::model_type, name, root[key].place());
    config.add_notes();
    config.warn_of_slips();
    whole.add_part(key, config);
  }
  whole.state_fields(spec);
  whole.add_notes();
  whole.warn_of_slips();
}

}  // namespace

void read_hugging_face(const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  const Entry classes = root["architectures"];
  std::string stem = classes.value.list().empty() ? "" : classes.value.list().front().text();
  const auto* const head = std::ranges::find_if(
      kLanguageModelClasses, [&](std::string_view suffix) { return stem.ends_with(suffix); });
  if (head != kLanguageModelClasses.end()) {
    stem.resize(stem.size() - head->size());
  } else if (!stem.empty()) {
    root.unmodelled(classes, "priced with a language model's output layer and loss");
  }
  const Entry type = root.find({"model_type", "architectures"});
  const std::string name = root["model_type"].text(stem);
  if (name.empty()) refuse("{}: the config states no model_type; add it", input.path);
  const Family& family = family_for(name, type, false, spec);
  Rules config(family.data, root, family.name);
  const bool is_known = family.reads_config_json;

  const Job earlier = spec.job();
  spec.imply(Field::runtime, "transformers", input.path);
  spec.set(Field::model_type, is_known ? family.name : name, type.place());
  if (const Entry label = root["_name_or_path"]; !label.text().empty()) {
    spec.imply(Field::name, label.text(), label.place());
  }
  spec.imply(Field::mtp_layers, 0, "transformers, which builds none");
  try {
    if (!is_known && root["text_config"].value.is_map()) {
      Rules(family.data, Section(spec, root["text_config"].value, "text_config."), family.name)
          .state_fields(spec);
    }
    read_parts(root, family, config, spec);
  } catch (const InputError& error) {
    if (spec.unknown_structure.empty()) throw;
    // The unknown type is the likelier cause: its keys may mean something else.
    spec.misread = fmt::format(". Read as a Llama-like block: {}", error.what());
  }
  claim_model(earlier, input.path, true, spec);
}

}  // namespace memest
