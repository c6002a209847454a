#include "job/spec.hpp"

#include "job/quantities.hpp"
#include "job/text.hpp"

namespace memest {

void Spec::set_at(Level level, Field field, const Value& value, const std::string& place) {
  if (level < job_.level_of(field)) return;
  try {
    job_.assign(field, value, level);
  } catch (const InputError& error) {
    refuse("{}: {}", place, error.what());
  }
  origins_[index_of(field)] = place;
}

void Spec::set(Field field, const Value& value, const std::string& place) {
  set_at(level_, field, value, place);
}

void Spec::imply(Field field, const Value& value, const std::string& place) {
  const Level level = job_.level_of(field);
  if (level < level::first_file || level == level_) set(field, value, place);
}

void Spec::set_format_default(Field field, const Value& value, const std::string& place) {
  set_at(level::format, field, value, place);
}

void Spec::set(std::string_view name, const Value& value, const std::string& place) {
  const std::string key = fold_key(trim(name));
  const auto place_of = [&](const Value& item) {
    return level_ >= level::first_option || item.place().empty() ? place : item.place();
  };
  if (key == "formulas") {
    if (!value.is_map() && !value.is_null()) {
      refuse("{}: formulas must map slots to formulas, as in {{attn.params: 10*h*h}}", place);
    }
    for (const auto& [slot, text] : value.map()) add_formula(slot, text, place_of(text));
  } else if (key == "unmodelled" || key == "applied_hooks") {
    if (!value.is_list() && !value.is_null()) refuse("{}: {} must be a list", place, key);
    for (const Value& item : value.list()) {
      (key == "unmodelled" ? notes.unmodelled : applied_hooks).push_back(item.text());
    }
  } else {
    std::optional<std::pair<Field, Value>> setting;
    try {
      setting = resolve_setting(key, value);
    } catch (const InputError& error) {
      refuse("{}: {}", place, error.what());
    }
    if (setting) return set(setting->first, setting->second, place);
    plugin_settings.push_back({std::string(name), value, place, level_});
  }
}

void Spec::add_formula(std::string slot, const Value& text, const std::string& place) {
  if (!text.is_text() && text.kind() != Value::Kind::number) {
    refuse("{}: the formula for {} must be a number, a built-in's name or an expression", place,
           in_quotes(slot));
  }
  formulas.push_back({std::move(slot), text.is_text() ? text : to_text(text), place, level_});
}

}  // namespace memest
