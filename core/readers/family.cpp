#include "readers/family.hpp"

#include "readers/catalog.hpp"
#include "readers/rules/rules.hpp"

namespace memest {

void add_family(Registry& registry, const std::string& name, const std::string& origin,
                std::function<Value()> data) {
  const bool is_built_in = origin.empty();
  registry.families.add(name, origin, [&registry, name, is_built_in, data = std::move(data)] {
    const Shelf<Family>& families = registry.families;
    Family family{name, data()};
    if (!is_built_in) check_family_file(family.data, name);
    for (const auto& [key, part] : family.data["parts"].map()) {
      if (!part["family"].is_null()) entry_named(families, part["family"], "family");
    }
    family.reads_config_json = to_flag(family.data["config_json"]).value_or(true);
    if (const Value base = family.data["base"]; !base.is_null())
      family.data = merged(entry_named(families, base, "base").get().data, family.data);
    return std::make_shared<Family>(std::move(family));
  });
}

void apply_family(const Family& family, Spec& spec) {
  state_constants(family.data["fields"], "the " + family.name + " family", spec);
}

void claim_whole_model(const Job& earlier, const std::string& source, Spec& spec) {
  const Job& job = spec.job();
  const auto is_left_over = [&](Field field) {
    return earlier.is_stated(Field::layers) && earlier.number(field) > 1 &&
           job.level_of(field) < job.level_of(Field::layers);
  };
  bool differs = is_left_over(Field::experts) || is_left_over(Field::kv_lora_rank);
  if (spec.model_source.empty() && differs) {
    // A framework's own file may state what a config.json of an unknown type does not.
    differs = spec.unknown_structure.empty();
  } else if (!spec.model_source.empty()) {
    for (const Field field : {Field::model_type, Field::layers, Field::hidden, Field::heads})
      differs = differs || earlier.value(field) != job.value(field);
  }
  if (differs) {
    refuse("{} describes another model than {}; pass only one of them", source,
           spec.model_source.empty() ? "the files before it" : spec.model_source);
  }
  spec.model_source = source;
}

}  // namespace memest
