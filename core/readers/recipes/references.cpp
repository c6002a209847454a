#include "readers/recipes/references.hpp"

#include "readers/section.hpp"

namespace memest {
namespace {

Value located_as(const Value& value, const Value& source) {
  const std::string place = source.place();
  if (place.empty()) return value.located(nullptr, 0);
  return value.located(std::make_shared<const std::string>(place.substr(0, place.rfind(':'))),
                       source.line());
}

Value interpolated(const Value& value, const Value& root, int depth) {
  const std::string& text = value.text();
  if (text.starts_with("${") && text.ends_with('}') && depth < kDeepestReference) {
    const Value& meant = look_up(root, std::string_view(text).substr(2, text.size() - 3));
    return meant.is_null() || meant.is_map() ? value : interpolated(meant, root, depth + 1);
  }
  Value::Map entries = value.map();
  bool has_changed = false;
  for (auto& [key, item] : entries) {
    Value replaced = interpolated(item, root, depth);
    has_changed = has_changed || replaced != item;
    item = std::move(replaced);
  }
  return has_changed ? located_as(entries, value) : value;
}

std::string substituted(const std::string& text, const ScriptInputs& given) {
  std::string result;
  std::size_t at = 0;
  for (std::size_t start = text.find("${"); start != std::string::npos;
       start = text.find("${", at)) {
    const std::size_t end = text.find('}', start);
    if (end == std::string::npos) break;
    const std::string inside = text.substr(start + 2, end - start - 2);
    const std::size_t colon = inside.find(':');
    std::string meant = colon == std::string::npos ? "${" + inside + "}" : inside.substr(colon + 1);
    for (const auto& [name, value] : given.variables) {
      if (name == inside.substr(0, colon)) meant = value;
    }
    result += text.substr(at, start - at) + meant;
    at = end + 1;
  }
  return result + text.substr(at);
}

}  // namespace

Value with_references(const Value& document) { return interpolated(document, document, 0); }

Value with_variables(const Value& value, const ScriptInputs& given) {
  if (value.text().find("${") != std::string::npos) {
    const std::string text = substituted(value.text(), given);
    return located_as(text.empty() || text == "null" ? Value() : Value(text), value);
  }
  Value::List items = value.list();
  for (Value& item : items) item = with_variables(item, given);
  if (value.is_list()) return located_as(items, value);
  Value::Map entries = value.map();
  for (auto& [key, item] : entries) item = with_variables(item, given);
  return value.is_map() ? located_as(entries, value) : value;
}

Value placed_at(const Value& value, const Value& source) {
  Value::Map entries = value.map();
  for (auto& [key, item] : entries) item = placed_at(item, source);
  return located_as(value.is_map() ? Value(entries) : value, source);
}

}  // namespace memest
