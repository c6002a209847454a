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

/// The two arguments of `multiply:A, B`, split at the comma that is in no inner reference.
std::vector<std::string> factors_of(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    depth += static_cast<int>(text[at] == '{') - static_cast<int>(text[at] == '}');
    if (text[at] == ',' && depth == 0)
      return {std::string(trim(text.substr(0, at))), std::string(trim(text.substr(at + 1)))};
  }
  return {};
}

/// What a value stands for: itself, unless it is a reference that can be followed.
Value referred_to(const Value& value, const Value& parent, const Value& root, int depth) {
  constexpr std::string_view kProduct = "multiply:";  // NeMo's own resolver
  const std::string& text = value.text();
  if (!text.starts_with("${") || !text.ends_with('}') || depth >= kDeepestReference) return value;
  const std::string_view path = std::string_view(text).substr(2, text.size() - 3);
  if (path.starts_with(kProduct)) {
    const std::vector<std::string> factors = factors_of(path.substr(kProduct.size()));
    if (factors.empty()) return value;
    const auto first = to_number(referred_to(factors[0], parent, root, depth + 2));
    const auto second = to_number(referred_to(factors[1], parent, root, depth + 2));
    return first && second ? located_as(*first * *second, value) : value;
  }
  const bool is_relative = path.starts_with('.');
  const Value& meant = is_relative ? look_up(parent, path.substr(1)) : look_up(root, path);
  if (meant.is_null() || meant.is_map()) return value;
  const std::size_t last_dot = path.rfind('.');
  const Value& around =
      last_dot == std::string_view::npos ? root : look_up(root, path.substr(0, last_dot));
  return referred_to(meant, is_relative ? parent : around, root, depth + 1);
}

Value interpolated(const Value& mapping, const Value& root) {
  Value::Map entries = mapping.map();
  for (auto& [key, item] : entries)
    item = item.is_map() ? interpolated(item, root) : referred_to(item, mapping, root, 0);
  return located_as(entries, mapping);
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

Value with_references(const Value& document) { return interpolated(document, document); }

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
