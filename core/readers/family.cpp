#include "readers/family.hpp"

#include "readers/catalog.hpp"

namespace memest {

void add_family(Registry& registry, const std::string& name, const std::string& origin,
                std::function<Value()> data) {
  registry.families.add(name, origin, [&registry, name, data = std::move(data)] {
    Family family{name, data()};
    family.reads_config_json = to_flag(family.data["config_json"]).value_or(true);
    if (const Family* base = registry.families.find(family.data["base"].text()))
      family.data = merged(base->data, family.data);
    return std::make_shared<Family>(std::move(family));
  });
}

void apply_family(const Family& family, Spec& spec) {
  for (const auto& [name, value] : family.data["fields"].map()) {
    const std::optional<Field> field = find_field(name);
    if (!field) refuse("{}: unknown field {}", value.place(), name);
    spec.set_format_default(*field, value, "the " + family.name + " family");
  }
}

}  // namespace memest
