#include "job/spec.hpp"

#include "job/quantities.hpp"
#include "support/text.hpp"

namespace memest {

void Spec::set_at(Level level, Field field, const Value& value, const std::string& place) {
  if (level < job_.level_of(field)) return;
  try {
    job_.assign(field, value, level);
  } catch (const InputError& error) {
    refuse("{}: {}", place, error.what());
  }
  origins_[index_of(field)] = place;
  typed_.reset(index_of(field));
}

void Spec::foresee(std::string_view name, const Value& value) {
  const std::optional<Field> field = find_field(fold_key(trim(name)));
  if (!field || info(*field).type.form != FieldType::Form::count) return;
  try {
    if (!value.is_null()) foreseen_[*field] = check_value(*field, value);
  } catch (const InputError&) {
    // `set` throws it, with its place.
  }
}

void Spec::forget_typed() {
  typed_.reset();
  for (Spec& each : modules) each.forget_typed();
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

void Spec::follow(Field field, Follower::Rule rule, const std::string& place) {
  std::erase_if(followers, [&](const Follower& earlier) { return earlier.field == field; });
  followers.push_back({field, std::move(rule), level_});
  origins_[index_of(field)] = place;
}

std::string Spec::place_of(const Value& item, const std::string& outer) const {
  return level_ >= level::first_option || item.place().empty() ? outer : item.place();
}

void Spec::set_modules(const Value& value, const std::string& place) {
  if (!value.is_map() && !value.is_null())
    refuse("{}: modules must map each module's name to its fields", place);
  for (const auto& [module_key, fields] : value.map()) {
    if (!fields.is_map())
      refuse("{}: module {} must be a mapping of fields", place_of(fields, place),
             in_quotes(module_key));
    for (const auto& [field, item] : fields.map())
      module(module_key).set(field, item, place_of(item, place));
  }
}

bool Spec::is_property(std::string_view name) const {
  const std::size_t dot = name.find('.');
  const std::string prefix = fold_key(name.substr(0, dot));
  return dot != std::string::npos && std::ranges::count(modules, prefix, &Spec::module_name) == 0 &&
         registry_->parts.entry(prefix) != nullptr;
}

void Spec::set_property(std::string_view name, const Value& value, const std::string& place) {
  const std::size_t dot = name.find('.');
  const Value property = Value::Map{{std::string(name.substr(dot + 1)), value}};
  set_at(std::max(level_, job_.level_of(Field::properties)), Field::properties,
         Value::Map{{registry_->parts.entry(name.substr(0, dot))->name, property}}, place);
}

void Spec::set_formulas(const Value& value, const std::string& place) {
  if (!value.is_map() && !value.is_null())
    refuse("{}: formulas must map slots to formulas, as in {{attn.params: 10*h*h}}", place);
  for (const auto& [slot, text] : value.map()) add_formula(slot, text, place_of(text, place));
}

void Spec::set(std::string_view name, const Value& value, const std::string& place) {
  const std::string key = fold_key(trim(name));
  if (const auto [owner, rest] = owner_of(key); owner != nullptr)
    return owner->set(rest, value, place);
  if (is_property(key)) {
    set_property(key, value, place);
    add_once(typed_properties, key);
  } else if (key == "modules" && module_name.empty()) {
    set_modules(value, place);
  } else if (key == "formulas") {
    set_formulas(value, place);
  } else if (key == "unmodelled" || key == "applied_hooks") {
    if (!value.is_list() && !value.is_null()) refuse("{}: {} must be a list", place, key);
    for (const Value& item : value.list()) {
      (key == "unmodelled" ? notes.unmodelled : applied_hooks).push_back(item.text());
    }
  } else if (const std::optional<Field> field = find_field(key);
             field && info(*field).type.first_minor > 0) {
    plugin_settings.push_back({key, value, place, level_});
    try {
      set(*field, value, place);
      typed_.set(index_of(*field));
    } catch (const InputError&) {
      // `settle` throws it, unless the name turns out to be a plugin's.
    }
  } else if (const Quantity* quantity = find_quantity(key);
             quantity != nullptr && quantity->first_minor > 0) {
    plugin_settings.push_back({key, value, place, level_});
  } else {
    std::optional<std::pair<Field, Value>> setting;
    try {
      setting = resolve_setting(key, value);
    } catch (const InputError& error) {
      refuse("{}: {}", place, error.what());
    }
    if (!setting) return plugin_settings.push_back({std::string(name), value, place, level_});
    set(setting->first, setting->second, place);
    typed_.set(index_of(setting->first));
  }
}

void Spec::settle(const Setting& setting, bool is_plugins) {
  const std::optional<Field> field = find_field(setting.name);
  if (!field) return;
  if (is_plugins && job_.level_of(*field) == setting.level) job_.reset(*field);
  if (!is_plugins)
    Spec(*this).set_at(std::numeric_limits<Level>::max(), *field, setting.value, setting.place);
}

Spec& Spec::module(const std::string& name) {
  constexpr std::size_t kMostModules = 16;
  const std::string key = fold_key(name);
  auto found = std::ranges::find(modules, key, &Spec::module_name);
  if (found == modules.end()) {
    if (modules.size() == kMostModules) refuse("more than the limit of {} modules", kMostModules);
    found = modules.emplace(modules.end(), registry_);
    found->module_name = key;
  }
  found->level_ = level_;
  found->files = files;
  return *found;
}

std::pair<Spec*, std::string> Spec::owner_of(const std::string& name) {
  const std::size_t dot = name.find('.');
  const std::string prefix = fold_key(name.substr(0, dot));
  if (dot == std::string::npos || std::ranges::count(modules, prefix, &Spec::module_name) == 0)
    return {};
  return {&module(prefix), name.substr(dot + 1)};
}

void Spec::add_formula(std::string slot, const Value& text, const std::string& place) {
  if (const auto [owner, rest] = owner_of(slot); owner != nullptr)
    return owner->add_formula(rest, text, place);
  if (!text.is_text() && text.kind() != Value::Kind::number) {
    refuse("{}: the formula for {} must be a number, a built-in's name or an expression", place,
           in_quotes(slot));
  }
  formulas.push_back({std::move(slot), text.is_text() ? text : to_text(text), place, level_});
}

}  // namespace memest
