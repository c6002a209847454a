#include "readers/overrides.hpp"

#include "support/text.hpp"

namespace memest {
namespace {

Value with_value(const Value& map, std::span<const std::string> path, const Value& value) {
  if (path.empty()) return value;
  Value::Map entries = map.map();
  // In Hydra, `engine=megatron` picks a group of keys, which `engine.x=1` then edits.
  if (map.is_text()) entries.emplace_back("_group_", map);
  auto entry = std::ranges::find(entries, path.front(),
                                 [](const auto& each) { return fold_key(each.first); });
  if (entry == entries.end()) entry = entries.emplace(entry, path.front(), Value());
  entry->second = with_value(entry->second, path.subspan(1), value);
  return entries;
}

bool is_flag(std::string_view word) {
  return word.starts_with("--") ||
         (word.size() == 2 && word[0] == '-' && std::isalpha(word[1]) != 0);
}

/// Such as `a.b=1`, or Hydra's `+a.b=1`.
bool is_assignment(std::string_view word) {
  const std::size_t equals = word.find('=');
  return equals != std::string::npos && equals > 0 &&
         std::ranges::all_of(word.substr(0, equals), [](unsigned char letter) {
           return std::isalnum(letter) != 0 ||
                  std::string_view("_.+-@/").find(static_cast<char>(letter)) != std::string::npos;
         });
}

/// Text that only starts like YAML, as a regular expression may, is text.
Value value_of(const std::string& text) {
  try {
    return parse_option_value(text);
  } catch (const InputError&) {
    return text;
  }
}

}  // namespace

std::vector<Override> parse_overrides(std::span<const ScriptWord> words, const std::string& file) {
  const auto origin = std::make_shared<const std::string>(file);
  std::vector<Override> overrides;
  for (auto word = words.begin(); word != words.end(); ++word) {
    Override& next = overrides.emplace_back(Override{.unknown = word->unknown});
    const std::string& text = word->text;
    const int line = word->line;
    if (!is_flag(text) && !is_assignment(text)) {
      next.value = Value(text).located(origin, line);
      continue;
    }
    next.is_assignment = !is_flag(text);
    const std::size_t start = std::min(text.find_first_not_of("+-"), text.size());
    const std::size_t equals = text.find('=');
    next.key = fold_key(text.substr(start, equals - start));
    Value::List values;
    if (equals != std::string::npos) values.push_back(value_of(text.substr(equals + 1)));
    while (equals == std::string::npos && word + 1 != words.end() && !is_flag(word[1].text) &&
           (values.empty() || (!is_assignment(word[1].text) && !word[1].is_unset))) {
      values.push_back(value_of((++word)->text));
      next.unknown.insert(next.unknown.end(), word->unknown.begin(), word->unknown.end());
    }
    if (values.empty()) {
      const std::size_t name = next.key.rfind('.') + 1;
      const bool is_off = next.key.compare(name, 3, "no_") == 0;
      next.key.erase(name, is_off ? 3 : 0);
      values.emplace_back(!is_off);
    }
    next.value = (values.size() == 1 ? values.front() : Value(values)).located(origin, line);
  }
  return overrides;
}

Value with_key(const Value& document, std::string_view key, const Value& value) {
  const std::vector<std::string> path = split(key, ".");
  if (path.empty() || path.size() > kDeepestNesting)
    refuse("{}: {} is no key; write --SECTION.KEY VALUE", value.place(), in_quotes(key));
  return with_value(document, path, value);
}

Value with_edits(Value document, const std::string& name, const Edits& edits) {
  const auto own = edits.find(name);
  if (own == edits.end()) return document;
  for (const auto& [key, value] : own->second) document = with_key(document, key, value);
  return document;
}

Value with_overrides(const Value& document, const std::vector<std::string>& words) {
  std::vector<ScriptWord> numbered;
  numbered.reserve(words.size());
  for (const std::string& word : words)
    numbered.push_back({word, static_cast<int>(numbered.size()) + 1});
  Value result = document;
  for (const Override& each : parse_overrides(numbered, "the words after --")) {
    if (each.key.empty()) {
      refuse("after --: {} is no override; write --SECTION.KEY VALUE",
             in_quotes(words[each.value.line() - 1]));
    }
    result = with_key(result, each.key, each.value);
  }
  return result;
}

}  // namespace memest
