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

}  // namespace memest
