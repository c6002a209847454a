// A table's `paste`: the keys that a plan changes in the input.

#include "readers/rules/rules.hpp"

namespace memest {

std::pair<Field, Value> pasted_setting(const std::string& name, const Value& located) {
  const std::size_t equals = name.find('=');
  const std::string field_name = name.substr(0, equals);
  const std::optional<Field> field = find_field(field_name);
  try {
    if (!field)
      refuse("unknown field {}{}", in_quotes(field_name), suggestion(field_name, field_names()));
    if (equals == std::string::npos) return {*field, {}};
    check_value(*field, name.substr(equals + 1));
    return {*field, name.substr(equals + 1)};
  } catch (const InputError& error) {
    refuse("{}: {}: {}", located.place(), name, error.what());
  }
}

/// The name under which the input has a key, since an alias would beat the key itself.
std::string Rules::spelling_of(const std::string& key) const {
  if (key.starts_with(kTopPrefix)) return key.substr(kTopPrefix.size());
  const Value::List& aliases = setting("aliases", key).list();
  const auto stated = std::ranges::find_if(
      aliases, [&](const Value& alias) { return static_cast<bool>(stated_entry(alias.text())); });
  return keys_.front().path() + (stated != aliases.end() ? stated->text() : key);
}

void Rules::add_pasted_keys(Spec& spec) {
  for (const auto& [name, keys] : table_["paste"].map()) {
    const auto [field, only_for] = pasted_setting(name, keys);
    KeysOfField entry{field, only_for, spec.files.empty() ? "" : spec.files.back()};
    std::erase_if(spec.keys_of_fields, [&](const KeysOfField& earlier) {
      return earlier.field == entry.field && earlier.only_for == entry.only_for &&
             earlier.file == entry.file;
    });
    if (keys.is_null()) continue;
    for (const auto& [key, rule] : keys.map()) {
      if (rule.text().find(kFieldPrefix) != std::string::npos) {
        entry.keys.emplace_back(spelling_of(key), compile(field, rule, true));
        continue;
      }
      Value value = rule.is_map() ? evaluate(rule).entry.value : rule;
      if (value.is_null() || to_text(value) == to_text(find(key).entry.value)) continue;
      entry.keys.emplace_back(spelling_of(key),
                              [value = std::move(value)](const Job& /*job*/) { return value; });
    }
    spec.keys_of_fields.push_back(std::move(entry));
  }
}

}  // namespace memest
