// From a rule and the input's keys to a value.

#include "readers/rules/rules.hpp"
#include "support/expression.hpp"

namespace memest {
namespace {

std::vector<bool> layers_marked_by(const Entry& list, Count layers, double first) {
  std::vector<bool> marks(layers);
  const Value::List& items = list.value.list();
  if (!items.empty() && items.front().is_text() && !to_number(items.front())) {
    for (std::size_t layer = 0; layer < marks.size(); ++layer) {
      marks[layer] = items[layer % items.size()].text() == "sliding_attention";
    }
    return marks;
  }
  for (const Value& item : items) {
    const double index = Entry{item, list.key}.number(-1) - first;
    if (index >= 0 && index < static_cast<double>(layers)) {
      marks[static_cast<std::size_t>(index)] = true;
    }
  }
  return marks;
}

/// Words compare without case and punctuation, and a flag or a number however it is spelt.
bool is_among(const std::string& words, const Entry& entry) {
  const std::string word = entry.text();
  const std::optional<double> number = to_number(entry.value);
  const std::optional<bool> flag = to_flag(entry.value);
  return std::ranges::any_of(split(words), [&](const std::string& known) {
    if (const std::optional<double> wanted = parse_number(known)) return wanted == number;
    if (known == word) return true;
    if (known.find('*') != std::string::npos && known.size() > 1)
      return matches_any(fold_key(known), fold_key(word)) || matches_any(known, fold_name(word));
    return is_same_name(known, word) || (flag.has_value() && known == to_text(*flag));
  });
}

std::string words_of(const Value& value) { return Entry{value}.text(); }

}  // namespace

Value shortest_period(Value::List items) {
  auto period = items.begin() + 1;
  while (!std::equal(period, items.end(), items.begin())) ++period;
  items.erase(period, items.end());
  return items;
}

bool is_key_name(std::string_view text) {
  return !text.empty() && text.find_first_of(" +-*/%(<>=!") == std::string::npos;
}

bool is_constant_rule(const Value& rule, std::string_view choices) {
  if (rule.is_text()) return to_flag(rule) || to_number(rule) || find_choice(choices, rule.text());
  return !rule.is_list() && !rule.is_map();
}

const Value& Rules::setting(std::string_view kind, std::string_view key) const {
  const Value& own = table_[kind][key];
  const Rules* next = wider();
  return own.is_null() && next != nullptr ? next->setting(kind, key) : own;
}

Entry Rules::stated_entry(const std::string& key) const {
  for (const Section& section : keys_) {
    if (Entry entry = section.peek(key)) return entry;
  }
  return {{}, keys_.front().label(key)};
}

Rules::Found Rules::find(const std::string& key) {
  const std::size_t dot = key.find('.');
  if (key.starts_with(kTopPrefix)) return top().find(key.substr(kTopPrefix.size()));
  const auto [known, is_new] = found_.try_emplace(key);
  Found& found = known->second;
  if (!is_new) return found;
  for (const Value& alias : setting("aliases", key).list()) {
    if (Entry entry = stated_entry(alias.text())) return found = {std::move(entry), true};
  }
  if (is_family() && dot == std::string::npos) {
    // A stated null turns a feature off, where an absent key takes the class's default.
    const Value& config = keys_.front().value();
    found.entry = {config[key], keys_.front().label(key)};
    found.is_stated =
        std::ranges::any_of(config.map(), [&](const auto& item) { return item.first == key; });
  } else {
    found.entry = stated_entry(key);
    const Value& unset = top().table_["unset"];
    if (found.entry && !unset.is_null() && is_among(words_of(unset), found.entry))
      std::swap(found.unset_word, found.entry.value);
    found.is_stated = static_cast<bool>(found.entry);
  }
  if (!found.is_stated) found.entry.value = setting("defaults", key);
  return found;
}

Rules::Found Rules::because_of(const Found& cause, const Value& value) {
  return {{value.located(nullptr, 0), cause.is_stated ? cause.entry.place() : cause.entry.key},
          cause.is_stated};
}

Rules::Found Rules::property(const std::string& key, std::string_view name) {
  if (name == "item") return item_of(key, "");
  const Found found = find(key);
  const Entry& entry = found.entry;
  if (name == "from_1") {
    read_layer_ = true;
    const bool has_layer = layer_ && entry.value.is_list();
    return because_of(
        found, has_layer ? Value(static_cast<bool>(layers_marked_by(entry, layers_, 1)[*layer_]))
                         : Value());
  }
  if (name == "stated") return because_of(found, found.is_stated && entry);
  if (name == "bytes") return because_of(found, entry ? Value(entry.dtype_bytes(0)) : Value());
  return because_of(found, entry.value.is_list() ? Value(entry.value.list().size()) : Value());
}

Value Rules::edited(const std::string& key) const {
  if (stating_ == nullptr) return {};
  for (const auto& [name, rule] : table_["read"].map()) {
    const Value& first = rule.list().empty() ? rule : rule.list().front();
    if (first.text() != key) continue;
    const std::optional<Field> field = find_field(name);
    return field ? stating_->foreseen(*field) : Value();
  }
  return {};
}

Rules::Found Rules::key_value(const std::string& key) {
  constexpr std::size_t kDeepest = 8;
  Found found = find(key);
  const Value& rule = setting("derived", key);
  if (found.entry || rule.is_null()) return found;
  if (contains(deriving_, key) || deriving_.size() == kDeepest)
    refuse("{}: {} follows from itself, or through more than {} other keys", rule.place(),
           in_quotes(key), kDeepest);
  deriving_.push_back(key);
  Found derived = evaluate(rule);
  deriving_.pop_back();
  return derived;
}

/// A list or a text repeats to cover the layers. A mapping has their indices as its keys.
Rules::Found Rules::item_of(const std::string& key, const std::string& inner) {
  Found found = key_value(key);
  const Value whole = found.entry.value;
  const auto layer = static_cast<std::size_t>(layer_.value_or(0));
  read_layer_ = true;
  if (whole.is_list() || whole.is_map()) found.entry.value = {};
  if (!whole.list().empty()) found.entry.value = whole.list()[layer % whole.list().size()];
  if (!whole.text().empty() && !to_number(whole))
    found.entry.value = whole.text().substr(layer % whole.text().size(), 1);
  for (const auto& [index, item] : whole.map()) {
    if (parse_number(index) == static_cast<double>(layer)) found.entry.value = item;
  }
  if (!inner.empty()) found.entry.value = Value(found.entry.value[inner]);
  return found;
}

Rules::Found Rules::name_value(const std::string& name) {
  const std::size_t first_dot = name.find('.');
  if (const auto part = parts_.find(name.substr(0, first_dot));
      part != parts_.end() && first_dot != std::string::npos) {
    return part->second->name_value(name.substr(first_dot + 1));
  }
  if (name == "layer" && layer_) {
    read_layer_ = true;
    return {{*layer_, name}};
  }
  if (const std::size_t at = name.find(".item."); at != std::string::npos)
    return item_of(name.substr(0, at), name.substr(at + std::string_view(".item.").size()));
  if (name == "window_kinds") return {{window_kinds_, "layer_types"}};
  if (name.starts_with(kModulePrefix)) {
    const std::string module = name.substr(kModulePrefix.size());
    return {
        {std::ranges::count(keys_.front().spec().modules, module, &Spec::module_name) > 0, name}};
  }
  if (name.starts_with(kFieldPrefix)) {
    const std::string rest = name.substr(kFieldPrefix.size());
    if (const std::optional<Field> field = find_field(rest)) {
      const Spec& spec = stating_ != nullptr ? *stating_ : keys_.front().spec();
      const bool is_edited = info(*field).group == Group::model && !spec.foreseen(*field).is_null();
      return {{is_edited ? spec.foreseen(*field) : spec.job().value(*field), rest}};
    }
  }
  if (const std::size_t dot = name.rfind('.');
      dot != std::string::npos && matches_any(kKeyProperties, name.substr(dot + 1))) {
    // A file's own key of such a name comes first.
    if (!stated_entry(name)) return property(name.substr(0, dot), name.substr(dot + 1));
  }
  Found found = key_value(name);
  if (const Value option = edited(name); !option.is_null()) found.entry.value = option;
  if (!layer_ || !found.entry.value.is_list()) return found;
  read_layer_ = true;
  std::vector<bool>& marks = marked_layers_[name];
  if (marks.empty()) marks = layers_marked_by(found.entry, layers_, 0);
  found.entry.value = static_cast<bool>(marks[*layer_]);
  return found;
}

Rules::Found Rules::compute(const std::string& text) {
  std::vector<Found> inputs;
  const Expression expression(text, [&](std::string_view name) {
    inputs.push_back(name_value(std::string(name)));
    return static_cast<int>(inputs.size()) - 1;
  });
  std::vector<double> numbers;
  for (const Found& input : inputs) {
    if (!input.entry) return {{{}, input.entry.key}};
    const std::optional<bool> flag = to_flag(input.entry.value);
    numbers.push_back(flag ? static_cast<double>(*flag) : input.entry.number(0));
  }
  Found result{{{}, is_family() || inputs.empty() ? text : inputs.front().entry.key}};
  if (const auto stated = std::ranges::find_if(inputs, &Found::is_stated); stated != inputs.end()) {
    const std::string line = stated->entry.value.place();
    result.is_stated = true;
    result.entry.key =
        is_family() && !line.empty() ? fmt::format("{} ({})", line, text) : stated->entry.place();
  }
  try {
    result.entry.value = expression.evaluate([&](int id) { return numbers[id]; });
  } catch (const InputError& error) {
    refuse("{}: {}; check these keys", result.entry.key, error.what());
  }
  return result;
}

/// Truth as Python tests it. Frameworks also switch a whole mapping off with `enabled`.
bool Rules::is_on(const Value& value) const {
  if (is_unset(value)) return false;
  if (const std::optional<bool> flag = to_flag(value)) return *flag;
  if (const std::optional<double> number = to_number(value)) return *number != 0;
  if (value.is_map() && !is_family())
    return to_flag(value["enabled"]).value_or(!value.map().empty());
  return !value.text().empty() || !value.list().empty() || !value.map().empty();
}

Rules::Found Rules::test(const Value& rule) {
  const Found found = evaluate(rule);
  const Value& value = found.entry.value;
  const bool is_word = !is_family() && value.is_text() && !to_number(value);
  return because_of(found, is_word ? found.entry.flag(false) : is_on(value));
}

Rules::Found Rules::choose(const Value& rule, const Found& subject, std::string_view choices) {
  Found seen = subject;
  if (!seen.unset_word.is_null()) seen = {{seen.unset_word, seen.entry.key}, true};
  if (!seen.entry) return subject;
  const Value::Map& cases = rule["cases"].map();
  const auto match = std::ranges::find_if(
      cases, [&](const auto& each) { return is_among(each.first, seen.entry); });
  if (match == cases.end() && !subject.unset_word.is_null())
    return choose(rule, {subject.entry}, choices);
  if (match == cases.end() && rule["else"].is_null()) {
    std::vector<std::string> known;
    for (const auto& [words, result] : cases) {
      for (std::string& word : split(words)) known.push_back(std::move(word));
    }
    const std::string word = seen.entry.text();
    refuse("{}: cannot be {}{}", seen.entry.place(), in_quotes(word),
           suggestion_and_list(word, known));
  }
  const Value& result = match != cases.end() ? match->second : rule["else"];
  if (!result["note"].is_null()) keys_.front().unmodelled(seen.entry, result["note"].text());
  const bool is_rule = result.is_map() || result.is_list();
  return because_of(seen, is_rule ? evaluate(result, choices).entry.value : result);
}

Rules::Found Rules::evaluate_key(const Value& rule, std::string_view choices) {
  Found found = evaluate(rule["key"]);
  const Value& fallback = rule["default"];
  const bool has_cases = rule["cases"].is_map();
  const bool compares = has_cases || !rule["is"].is_null() || !rule["is_not"].is_null();
  if (!found.entry && !fallback.is_null()) {
    const Value value = compares ? fallback : evaluate(fallback, choices).entry.value;
    found.entry.value = value.located(nullptr, 0);
    found.is_stated = false;
  }
  if (has_cases) return choose(rule, found, choices);
  if (!compares) return found;
  const bool wanted = !rule["is"].is_null();
  const std::string words = words_of(rule[wanted ? "is" : "is_not"]);
  return because_of(found, found.entry && is_among(words, found.entry) == wanted);
}

Rules::Found Rules::evaluate_union(const Value& rules, std::string_view choices) {
  Found all;
  Value::List items;
  for (const Value& rule : rules.list()) {
    const Found found = evaluate(rule, choices);
    if (found.entry && !all.is_stated) all = found;
    for (const Value& item : one_or_many(found.entry.value)) items.push_back(item);
  }
  if (!items.empty()) all.entry.value = items;
  return all;
}

Rules::Found Rules::evaluate(const Value& rule, std::string_view choices) {
  if (is_constant_rule(rule, choices)) return {{rule, "its keys"}};
  if (rule.is_text())
    return is_key_name(rule.text()) ? name_value(rule.text()) : compute(rule.text());
  if (!rule["word"].is_null()) return {{rule["word"], "its keys"}};
  if (!rule["key"].is_null()) return evaluate_key(rule, choices);
  if (!rule["union"].is_null()) return evaluate_union(rule["union"], choices);
  if (rule.is_map()) {
    const Found condition = test(rule["if"]);
    const Value& branch = rule[is_on(condition.entry.value) ? "then" : "else"];
    if (is_constant_rule(branch, choices)) return because_of(condition, branch);
    if (!branch["word"].is_null()) return because_of(condition, branch["word"]);
    return evaluate(branch, choices);
  }
  Found first;
  for (const Value& option : rule.list()) {
    Found found = evaluate(option, choices);
    if (found.entry) return found;
    if (first.entry.key.empty()) first = {{{}, found.entry.key}};
  }
  return first;
}

Rules::Found Rules::evaluate_by_layer(const Value& rule, Count layers) {
  Found found;
  std::vector<int> marks;
  layers_ = layers;
  for (Count layer = 0; layer < layers; ++layer) {
    layer_ = layer;
    found = evaluate(rule);
    if (found.entry) marks.push_back(is_on(found.entry.value) ? 1 : 0);
  }
  layer_.reset();
  // Without a pattern, every layer is marked.
  if (std::ranges::count(marks, 0) == 0) return {};
  found.entry.value = shortest_period(Value::List(marks.begin(), marks.end()));
  return found;
}

}  // namespace memest
