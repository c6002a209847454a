#include "readers/family.hpp"

#include <utility>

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

void claim_model(const Job& earlier, const std::string& source, bool is_whole, Spec& spec) {
  const Job& job = spec.job();
  const Level level = job.level_of(Field::layers);
  const auto is_new = [&](Field field) { return job.level_of(field) > earlier.level_of(field); };
  constexpr std::array sizes = {Field::layers, Field::hidden, Field::heads};
  if ((!is_whole && !std::ranges::all_of(sizes, is_new)) || spec.model_source == source) return;
  const std::string other = std::exchange(spec.model_source, source);
  if (other.empty()) return;
  const auto differs = [&](Field field) {
    return earlier.is_set(field) && earlier.value(field) != job.value(field);
  };
  // A framework's own file may state what a config.json of an unknown type does not.
  const auto is_left_over = [&](Field field) {
    return earlier.number(field) > 1 && job.level_of(field) < level &&
           spec.unknown_structure.empty();
  };
  const bool resizes = std::ranges::any_of(sizes, differs);
  if (is_left_over(Field::experts) || is_left_over(Field::kv_lora_rank) ||
      (is_whole && (resizes || differs(Field::model_type)))) {
    refuse("{} describes another model than {}; pass only one of them", source, other);
  }
  if (!resizes) return;
  spec.notes.warnings.push_back(fmt::format(
      "{} replaces the sizes of {}, but takes from it what it does not state", source, other));
}

}  // namespace memest
