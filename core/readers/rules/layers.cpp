// From a family's `layer` and `ends` to the fields layer_pattern and layer_kinds.

#include "model/part.hpp"
#include "readers/rules/rules.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

const std::string& name_of(const Value& part) {
  return part.is_map() ? part.map().front().first : part.text();
}

/// After its first part that some other kind lacks; else after its first that is no norm.
std::string name_for(const Value& kind, const Value::List& all) {
  std::string name = "attention";
  const auto is_everywhere = [&](const Value& part) {
    return std::ranges::all_of(all, [&](const Value& other) {
      return std::ranges::count(other["parts"].list(), name_of(part), name_of) > 0;
    });
  };
  const Value::List& parts = kind["parts"].list();
  auto found = std::ranges::find_if(
      parts, [&](const Value& part) { return name_of(part) != "norm" && !is_everywhere(part); });
  if (found == parts.end())
    found = std::ranges::find_if(parts, [](const Value& part) { return name_of(part) != "norm"; });
  return found != parts.end() ? name_of(*found) : name;
}

Value::Map named(const Value::List& kinds) {
  Value::Map entries;
  std::map<std::string, int> uses;
  for (const Value& kind : kinds) {
    const std::string name = name_for(kind, kinds);
    const int use = ++uses[name];
    entries.emplace_back(use == 1 ? name : fmt::format("{}_{}", name, use), kind);
  }
  return entries;
}

}  // namespace

Value Rules::property_value(const std::string& part, const std::string& name, const Value& rule) {
  std::string_view choices;
  if (const Part* known = keys_.front().spec().registry().parts.find(part)) {
    const auto found = std::ranges::find(known->properties, name, &Property::name);
    if (found != known->properties.end()) choices = found->choices;
  }
  return evaluate(rule, choices).entry.value;
}

void Rules::list_parts(const Value& rule, Value::List& parts) {
  for (const Value& item : rule.list()) list_parts(item, parts);
  if (rule.is_text()) parts.push_back(rule);
  if (!rule.is_map()) return;
  if (!rule["if"].is_null())
    return list_parts(rule[is_on(test(rule["if"]).entry.value) ? "then" : "else"], parts);
  const auto& [part, rules] = rule.map().front();
  Value::Map properties;
  for (const auto& [name, each] : rules.map()) {
    const Value value = property_value(part, name, each);
    if (!value.is_null()) properties.emplace_back(name, value);
  }
  parts.push_back(properties.empty() ? Value(part) : Value::Map{{part, properties}});
}

/// A field that is as the job has it is left out, so that options still reach the layer.
Value Rules::layer_definition() {
  Value::Map definition;
  for (const auto& [name, rule] : table_["layer"].map()) {
    if (name == "parts") {
      Value::List parts;
      list_parts(rule, parts);
      if (!parts.empty()) definition.emplace_back(name, parts);
      continue;
    }
    const std::optional<Field> field = find_field(name);
    const Value value = evaluate(rule, field ? info(*field).type.choices : "").entry.value;
    if (!value.is_null() && !(field && value == stating_->job().value(*field)))
      definition.emplace_back(name, value);
  }
  return definition;
}

void Rules::state_layers(Spec& spec) {
  if (table_["layer"].is_null() && table_["ends"].is_null()) return;
  const auto add_kinds = [&](Spec& owner, const Value::Map& kinds) {
    owner.set(Field::layer_kinds, merged(owner.job().layer_kinds(), kinds), origin_);
  };
  stating_ = &spec;
  for (const auto& [name, rule] : table_["ends"].map()) {
    Value::List parts;
    list_parts(rule, parts);
    const std::size_t dot = name.find('.');
    if (parts.empty()) continue;
    add_kinds(dot == std::string::npos ? spec : spec.module(name.substr(0, dot)),
              {{name.substr(dot + 1), parts}});
  }
  Value::List kinds;
  std::vector<std::size_t> indices;
  layers_ = table_["layer"].is_null() ? 0 : foreseen_layers(spec);
  read_layer_ = true;
  for (layer_ = 0; *layer_ < layers_ && std::exchange(read_layer_, false); ++*layer_) {
    const Value kind = layer_definition();
    indices.push_back(std::ranges::find(kinds, kind) - kinds.begin());
    if (indices.back() == kinds.size()) kinds.push_back(kind);
    read_layer_ = read_layer_ || indices.size() > 1;
  }
  layer_.reset();
  stating_ = nullptr;
  if (std::ranges::all_of(kinds, [](const Value& kind) { return kind.map().empty(); })) return;
  const Value::Map entries = named(kinds);
  Value::List pattern;
  for (const std::size_t index : indices) pattern.emplace_back(entries[index].first);
  add_kinds(spec, entries);
  spec.set(Field::layer_pattern, shortest_period(std::move(pattern)), origin_);
}

}  // namespace memest
