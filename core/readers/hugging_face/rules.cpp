// The rules of a family file, which turn the keys of a config.json into fields.

#include "readers/hugging_face/hugging_face.hpp"
#include "support/expression.hpp"

namespace memest {
namespace {

/// Truth as Python tests it.
bool is_truthy(const Value& value) {
  if (is_unset(value)) return false;
  if (const std::optional<bool> flag = to_flag(value)) return *flag;
  if (const std::optional<double> number = to_number(value)) return *number != 0;
  return !value.text().empty() || !value.list().empty() || !value.map().empty();
}

bool is_key_name(const std::string& text) {
  return text.find_first_of(" +-*/%(") == std::string::npos;
}

bool is_constant_rule(const Value& rule, std::string_view choices) {
  if (rule.is_text()) {
    return to_flag(rule) || to_number(rule) || find_choice(choices, rule.text());
  }
  return !rule.is_list() && !rule.is_map();
}

std::vector<bool> layers_marked_by(const Entry& list, Count layers) {
  std::vector<bool> marks(layers);
  const Value::List& items = list.value.list();
  if (!items.empty() && items.front().is_text() && !to_number(items.front())) {
    for (std::size_t layer = 0; layer < marks.size(); ++layer) {
      marks[layer] = items[layer % items.size()].text() == "sliding_attention";
    }
    return marks;
  }
  for (const Value& item : items) {
    const double index = Entry{item, list.key}.number(-1);
    if (index >= 0 && index < static_cast<double>(layers)) {
      marks[static_cast<std::size_t>(index)] = true;
    }
  }
  return marks;
}

/// The shortest start of a pattern that gives all of it when repeated.
Value shortest_period(std::vector<int> marks) {
  auto period = marks.begin() + 1;
  while (!std::equal(period, marks.end(), marks.begin())) ++period;
  marks.erase(period, marks.end());
  return Value::list_of(marks);
}

}  // namespace

const ModelConfig::Found& ModelConfig::find(const std::string& key) {
  const std::size_t dot = key.find('.');
  if (const auto part = parts_.find(key.substr(0, dot));
      part != parts_.end() && dot != std::string::npos) {
    return part->second->find(key.substr(dot + 1));
  }
  const auto [known, is_new] = found_.try_emplace(key);
  Found& found = known->second;
  if (!is_new) return found;
  for (const Value& alias : family_.data["aliases"][key].list()) {
    const Value& value = look_up(stated_, alias.text());
    if (!is_unset(value)) return found = {{value, prefix_ + alias.text()}, true};
  }
  // A stated null turns a feature off, where an absent key takes the class's default.
  found.is_stated =
      std::ranges::any_of(stated_.map(), [&](const auto& item) { return item.first == key; });
  found.entry = {found.is_stated ? stated_[key] : family_.data["defaults"][key], prefix_ + key};
  return found;
}

ModelConfig::Found ModelConfig::name_value(const std::string& name) {
  constexpr std::string_view kCount = ".count";
  if (name == "layer" && layer_) return {{*layer_, name}};
  if (name == "window_kinds") return {{window_kinds_, "layer_types"}};
  if (name.ends_with(kCount)) {
    Found list = find(name.substr(0, name.size() - kCount.size()));
    list.entry.value = list.entry.value.is_list() ? Value(list.entry.value.list().size()) : Value();
    return list;
  }
  Found found = find(name);
  if (!layer_ || !found.entry.value.is_list()) return found;
  std::vector<bool>& marks = marked_layers_[name];
  if (marks.empty()) marks = layers_marked_by(found.entry, layers_);
  found.entry.value = static_cast<bool>(marks[*layer_]);
  return found;
}

ModelConfig::Found ModelConfig::compute(const std::string& text) {
  std::vector<Found> inputs;
  const Expression expression(text, [&](std::string_view name) {
    inputs.push_back(name_value(std::string(name)));
    return static_cast<int>(inputs.size()) - 1;
  });
  Found result{{{}, text}};
  std::string place;
  std::vector<double> numbers;
  for (const auto& [entry, is_stated] : inputs) {
    if (!entry) return {};
    const std::optional<bool> flag = to_flag(entry.value);
    numbers.push_back(flag ? static_cast<double>(*flag) : entry.number(0));
    if (is_stated && place.empty()) place = entry.value.place();
    result.is_stated = result.is_stated || is_stated;
  }
  if (!place.empty()) result.entry.key = fmt::format("{} ({})", place, text);
  try {
    result.entry.value = expression.evaluate([&](int id) { return numbers[id]; });
  } catch (const InputError& error) {
    refuse("{}: {}; check these keys", result.entry.key, error.what());
  }
  return result;
}

ModelConfig::Found ModelConfig::evaluate(const Value& rule, std::string_view choices) {
  if (is_constant_rule(rule, choices)) return {{rule, "its keys"}};
  if (rule.is_text())
    return is_key_name(rule.text()) ? name_value(rule.text()) : compute(rule.text());
  if (rule.is_map()) {
    const Found condition = evaluate(rule["if"]);
    const Value& branch = rule[is_truthy(condition.entry.value) ? "then" : "else"];
    if (!is_constant_rule(branch, choices)) return evaluate(branch, choices);
    const Entry& cause = condition.entry;
    return {{branch.located(nullptr, 0), condition.is_stated ? cause.place() : cause.key},
            condition.is_stated};
  }
  for (const Value& option : rule.list()) {
    if (Found found = evaluate(option, choices); found.entry) return found;
  }
  return {};
}

ModelConfig::Found ModelConfig::evaluate_by_layer(const Value& rule, Count layers) {
  Found found;
  std::vector<int> marks;
  layers_ = layers;
  for (Count layer = 0; layer < layers; ++layer) {
    layer_ = layer;
    found = evaluate(rule);
    if (found.entry) marks.push_back(is_truthy(found.entry.value) ? 1 : 0);
  }
  layer_.reset();
  // Without a pattern, every layer is marked.
  if (std::ranges::count(marks, 0) == 0) return {};
  found.entry.value = shortest_period(std::move(marks));
  return found;
}

void ModelConfig::state(Field field, const Value& rule, Spec& spec) {
  const FieldType& type = info(field).type;
  if (rule.is_null()) return;
  if (is_constant_rule(rule, type.choices)) {
    return spec.set_format_default(field, rule, "the " + family_.name + " family");
  }
  const Job& job = spec.job();
  if (field == Field::sliding_layers && job.sliding_window() == 0) return;
  auto [entry, is_stated] = type.form == FieldType::Form::pattern
                                ? evaluate_by_layer(rule, job.layers())
                                : evaluate(rule, type.choices);
  if (!entry) return;
  Value value = entry.value;
  if (type.form == FieldType::Form::flag && to_number(value)) value = is_truthy(value);
  if (type.form == FieldType::Form::choice && value.is_text()) {
    const Value& renamed = family_.data["choices"][info(field).name][value.text()];
    if (!renamed.is_null()) value = renamed;
    if (!find_choice(type.choices, value.text())) {
      return Section(spec, {}).unmodelled(entry, "priced as " + to_text(job.value(field)));
    }
  }
  if (is_stated) return spec.set(field, value, entry.place());
  spec.imply(field, value, fmt::format("{}'s default of {}", family_.name, entry.key));
}

void ModelConfig::state_fields(Spec& spec) {
  apply_family(family_, spec);
  for (const auto& [name, rule] : family_.data["read"].map()) {
    const std::size_t dot = name.find('.');
    const bool is_own = dot == std::string::npos;
    const std::optional<Field> field = find_field(is_own ? name : name.substr(dot + 1));
    if (!field) refuse("{}: unknown field {}", rule.place(), name);
    state(*field, rule, is_own ? spec : spec.module(name.substr(0, dot)));
    const Value::List& windows = spec.job().sliding_layers().list();
    window_kinds_ = windows.size() > 1 ? 2 : 1;
  }
}

void ModelConfig::add_notes(Notes& notes) {
  const auto add = [&](const char* kind, std::vector<std::string>& lines) {
    for (const auto& [condition, what] : family_.data[kind].map()) {
      const Entry entry = evaluate(condition).entry;
      if (!is_truthy(entry.value)) continue;
      if (!is_key_name(condition) || parse_number(condition)) {
        add_once(lines, what.text());
      } else if (entry.value.is_map()) {
        add_once(lines, fmt::format("{}: {}", entry.key, what.text()));
      } else {
        add_once(lines, fmt::format("{} = {}: {}", entry.key, to_text(entry.value), what.text()));
      }
    }
  };
  add("unmodelled", notes.unmodelled);
  add("assumptions", notes.assumptions);
}

}  // namespace memest
