#include "readers/overrides.hpp"

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

/// `value` under a dotted path, in place of any key that differs only in spelling.
Value with_value(const Value& map, std::span<const std::string> path, const Value& value) {
  if (path.empty()) return value;
  Value::Map entries = map.map();
  auto entry = std::ranges::find(entries, path.front(),
                                 [](const auto& each) { return fold_key(each.first); });
  if (entry == entries.end()) entry = entries.emplace(entry, path.front(), Value());
  entry->second = with_value(entry->second, path.subspan(1), value);
  return entries;
}

}  // namespace

Value with_overrides(const Value& document, const std::vector<std::string>& words) {
  const auto origin = std::make_shared<const std::string>("the words after --");
  Value result = document;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool is_flag = word->starts_with("--");
    const std::size_t equals = word->find('=');
    const std::size_t start = is_flag ? 2 : 0;
    std::vector<std::string> path = split(fold_key(word->substr(start, equals - start)), ".");
    if (path.empty() || path.size() > kDeepestNesting || (!is_flag && equals == std::string::npos))
      refuse("after --: {} is no override; write --SECTION.KEY VALUE", in_quotes(*word));
    const int number = static_cast<int>(word - words.begin()) + 1;
    Value::List values;
    if (equals != std::string::npos) values.push_back(parse_option_value(word->substr(equals + 1)));
    while (equals == std::string::npos && word + 1 != words.end() && !word[1].starts_with("--"))
      values.push_back(parse_option_value(*++word));
    if (values.empty()) {
      const bool is_off = path.back().starts_with("no_");
      path.back().erase(0, is_off ? 3 : 0);
      values.emplace_back(!is_off);
    }
    const Value value = values.size() == 1 ? values.front() : Value(values);
    result = with_value(result, path, value.located(origin, number));
  }
  return result;
}

}  // namespace memest
