#include "job/fields.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "support/text.hpp"

namespace memest {
namespace {
namespace types {

using Form = FieldType::Form;
constexpr double kLargestCount = 2147483647;

constexpr FieldType count(double least, double most = kLargestCount) {
  return {Form::count, least, most};
}
constexpr FieldType real(double least, double most) { return {Form::real, least, most}; }
constexpr FieldType size() { return {Form::size, 1, kLargestSize}; }
constexpr FieldType flag() { return {Form::flag}; }
constexpr FieldType flag(bool fallback) { return flag().or_else(fallback ? 1 : 0); }
constexpr FieldType choice(std::string_view names) { return {Form::choice, 0, 0, names, 0}; }
constexpr FieldType set_of(std::string_view names) { return {Form::set, 0, 0, names, 0}; }
constexpr FieldType text() { return {Form::text}; }
constexpr FieldType named(std::string_view fallback) {
  return {.form = Form::name, .fallback_name = fallback};
}
constexpr FieldType pattern() { return {Form::pattern, 0, 1}; }
constexpr FieldType numbers() { return {Form::numbers, 0, kLargestCount}; }
constexpr FieldType grid(double least) { return {Form::grid, least, kMostLayers}; }
constexpr FieldType counts() { return {Form::counts, 0, kMostLayers}; }
constexpr FieldType ranges() { return {Form::ranges}; }
constexpr FieldType names() { return {Form::names}; }
constexpr FieldType kinds() { return {Form::kinds}; }
constexpr FieldType properties() { return {Form::properties}; }
constexpr FieldType census() { return {Form::census}; }

constexpr std::array<FieldInfo, kFieldCount> kFields = {{
#define MEMEST_DESCRIBE(name, cpp_type, group, type, aliases, help) \
  {Field::name, #name, Group::group, type, aliases, help},
    MEMEST_FIELDS(MEMEST_DESCRIBE)
#undef MEMEST_DESCRIBE
}};

}  // namespace types
}  // namespace

const FieldInfo& info(Field field) { return types::kFields[index_of(field)]; }

std::span<const Field> all_fields() {
  static const std::vector<Field> ordered = [] {
    std::vector<Field> fields;
    fields.reserve(kFieldCount);
    for (const FieldInfo& entry : types::kFields) fields.push_back(entry.field);
    std::ranges::stable_sort(fields, {}, [](Field field) { return info(field).group; });
    return fields;
  }();
  return ordered;
}

std::vector<std::string> field_names() {
  std::vector<std::string> names;
  for (const Field field : all_fields()) names.emplace_back(info(field).name);
  return names;
}

std::optional<Field> find_field(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string, Field> index;
    for (const FieldInfo& entry : types::kFields) {
      index.emplace(entry.name, entry.field);
      for (std::string& alias : split(entry.aliases)) index.emplace(std::move(alias), entry.field);
    }
    return index;
  }();
  const auto found = by_name.find(fold_key(name));
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> choice_names(std::string_view choices) {
  std::vector<std::string> names = split(choices);
  for (std::string& name : names) name.resize(std::min(name.find('|'), name.size()));
  return names;
}

std::optional<int> find_choice(std::string_view choices, std::string_view name) {
  const std::string wanted = fold_key(trim(name));
  int position = 0;
  for (std::size_t start = 0; start < choices.size();) {
    const std::size_t end = std::min(choices.find_first_of(" |", start), choices.size());
    if (choices.substr(start, end - start) == wanted) return position;
    if (end < choices.size() && choices[end] == ' ') ++position;
    start = end + 1;
  }
  return std::nullopt;
}

}  // namespace memest
