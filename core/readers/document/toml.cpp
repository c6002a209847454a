// The only user of toml++.

#include <toml++/toml.h>

#include <cmath>
#include <utility>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

/// toml++ searches a list of the tables for each dotted key, so its time is quadratic in them.
constexpr std::size_t kMostTomlTables = 50000;

/// The length of the string that `text` starts with, quotes included.
std::size_t toml_string_length(std::string_view text) {
  const char quote = text[0];
  const bool is_long = text.starts_with(std::string(3, quote));
  const std::string_view mark = text.substr(0, is_long ? 3 : 1);
  std::size_t end = mark.size();
  while (end < text.size() && !text.substr(end).starts_with(mark))
    end += quote == '"' && text[end] == '\\' ? 2 : 1;
  // A multi-line string may end in quotes of its own.
  return std::min(text.size(), is_long ? text.find_first_not_of(quote, end) : end + 1);
}

std::string with_plain_syntax(std::string_view typed) {
  std::string text;
  while (!typed.empty()) {
    const bool is_string = typed[0] == '"' || typed[0] == '\'';
    std::size_t size = typed[0] == '#' ? typed.find('\n') : typed.find_first_of("\"'#");
    if (is_string) size = toml_string_length(typed);
    const std::string_view piece = typed.substr(0, size);
    text += is_string ? std::string(piece) : without_look_alikes(piece);
    typed.remove_prefix(piece.size());
  }
  return text;
}

bool is_valid_toml(std::string_view text) {
  try {
    return !toml::parse(text).empty();
  } catch (const toml::parse_error&) {
    return false;
  }
}

/// toml++ builds its whole tree first, and a long dotted key overflows its stack.
void check_toml_limits(std::string_view text, const TreeBuilder& builder) {
  std::size_t key_dots = 0;
  std::size_t tables = 0;
  std::size_t values = 0;
  bool line_has_key = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'') at += toml_string_length(text.substr(at)) - 1;
    if (letter == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (letter == '.') ++key_dots;
    if (letter == '.' || letter == '[' || letter == '{') ++tables;
    if (letter == '=' || letter == ',') ++values;
    // Keys are nodes too. Commas have counted those of inline tables.
    if (letter == '=' && !std::exchange(line_has_key, true)) ++values;
    if (letter == '\n') line_has_key = false;
    if (letter == '=' || letter == ',' || letter == '\n') key_dots = 0;
    const auto limit = [&](std::size_t count, std::size_t most, std::string_view what) {
      if (count <= most) return;
      builder.fail(1 + static_cast<int>(std::ranges::count(text.substr(0, at), '\n')),
                   fmt::format("past the limit of {} {}; simplify the file", most, what));
    };
    limit(key_dots, kDeepestNesting, "levels in a dotted key");
    limit(tables, kMostTomlTables, "tables, arrays and dots");
    limit(values, kMostNodes, "nodes");
  }
}

Value toml_scalar(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* number = node.as_floating_point()) {
    // As in JSON, inf and nan stay text, so that no field takes them for a size.
    const double value = number->get();
    return std::isfinite(value) ? Value(value) : Value(fmt::format("{}", value));
  }
  return "a date or time";
}

void add_toml(const toml::node& node, TreeBuilder& builder) {
  const auto line = static_cast<int>(node.source().begin.line);
  if (node.is_value()) return builder.add({toml_scalar(node)}, line);
  builder.open(node.is_table(), line);
  if (const toml::array* items = node.as_array()) {
    for (const toml::node& item : *items) add_toml(item, builder);
  } else {
    // toml++ sorts by name, and messages should follow the file.
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, item] : *node.as_table()) entries.emplace_back(&key, &item);
    std::ranges::sort(entries, [](const auto& left, const auto& right) {
      return left.first->source().begin < right.first->source().begin;
    });
    for (const auto& [key, item] : entries) {
      builder.add({key->str()}, std::max(1, static_cast<int>(key->source().begin.line)));
      add_toml(*item, builder);
    }
  }
  builder.close();
}

}  // namespace

bool looks_like_toml(std::string_view text) {
  text = trim(text);
  while (text.starts_with('#')) text = trim(text.substr(std::min(text.find('\n'), text.size())));
  constexpr std::size_t kLongestKey = 512;
  const std::string_view line = text.substr(0, std::min(text.find('\n'), kLongestKey));
  // With nothing after it, [name] is a YAML list.
  if (line.starts_with('[')) return line.size() < text.size() && is_valid_toml(line);
  // The value may go on over lines, so only the key is tried. In quotes, it may hold a = too.
  for (std::size_t sign = 0; (sign = line.find('=', sign)) != std::string_view::npos; ++sign) {
    if (is_valid_toml(fmt::format("{}=0", line.substr(0, sign)))) return true;
  }
  return false;
}

Value parse_toml(const Source& source, Warnings& warnings) {
  TreeBuilder builder(source.name, warnings);
  const std::string text = with_plain_syntax(source.as_typed());
  check_toml_limits(text, builder);
  try {
    add_toml(toml::parse(std::string_view(text)), builder);
  } catch (const toml::parse_error& error) {
    constexpr std::size_t kLongestCause = 160;
    builder.fail(static_cast<int>(error.source().begin.line),
                 fmt::format("not valid TOML ({}); correct this line",
                             printable(error.description().substr(0, kLongestCause))));
  }
  return builder.finish();
}

}  // namespace memest
