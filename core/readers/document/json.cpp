// The only user of nlohmann-json.

#include "readers/document/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

using Json = nlohmann::ordered_json;

/// The length of the string, comment, sign or bare word that `text` starts with.
std::size_t json_piece_length(std::string_view text) {
  if (text.starts_with("//")) return text.find('\n');
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
  if (text[0] != '"') return std::max<std::size_t>(1, text.find_first_of("\"/,:[]{}"));
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

/// Mends what the library has no option for: Python's NaN and Infinity become text, and trailing
/// commas and look-alikes outside strings go. Lines keep their numbers.
std::string relaxed(std::string_view text) {
  std::string strict;
  std::size_t comma = std::string::npos;  // the last comma, while no value has followed it
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, json_piece_length(text));
    text.remove_prefix(piece.size());
    const std::string plain = piece[0] == '"' ? std::string(piece) : without_look_alikes(piece);
    const std::string_view word = trim(plain);
    if ((word == "}" || word == "]") && comma != std::string::npos) strict[comma] = ' ';
    if (!word.empty() && word[0] != '/') comma = word == "," ? strict.size() : std::string::npos;
    strict += plain;
    if (word == "NaN" || word == "Infinity" || word == "-Infinity")
      strict.replace(strict.rfind(word), word.size(), fmt::format("\"{}\"", word));
  }
  return strict;
}

/// Counts lines as the parser reads, since its events carry no position.
struct LineCounter {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  int* line;

  reference operator*() const { return *at; }
  LineCounter& operator++() {
    if (*at++ == '\n') ++*line;
    return *this;
  }
  bool operator==(const LineCounter& other) const { return at == other.at; }
};

class JsonEvents : public nlohmann::json_sax<Json> {
 public:
  JsonEvents(TreeBuilder& builder, const int& line) : builder_(builder), line_(line) {}

  bool null() override { return add({}); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(number_integer_t number) override { return add(number); }
  bool number_unsigned(number_unsigned_t number) override { return add(number); }
  bool number_float(number_float_t number, const string_t& /*text*/) override {
    return add(number);
  }
  bool string(string_t& text) override { return add(text); }
  bool key(string_t& text) override { return add(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(true); }
  bool start_array(std::size_t /*size*/) override { return open(false); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    builder_.close();
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    std::string_view cause = error.what();
    // The library's own prefix gives an error number and a position in the rewritten text.
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 2 : cause.find(']') + 1);
    constexpr std::size_t kLongestCause = 120;
    builder_.fail(line_, fmt::format("not valid JSON ({}); correct this line",
                                     printable(trim(cause.substr(0, kLongestCause)))));
  }

 private:
  bool add(Value value) {
    builder_.add({std::move(value)}, line_);
    return true;
  }
  bool open(bool is_map) {
    builder_.open(is_map, line_);
    return true;
  }

  TreeBuilder& builder_;
  const int& line_;
};

Json convert(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::null: return nullptr;
    case Value::Kind::boolean: return value.number() != 0;
    case Value::Kind::text: return value.text();
    case Value::Kind::number: {
      const double number = value.number();
      const bool is_whole = number == std::floor(number) && std::abs(number) <= kLargestSize;
      return is_whole ? Json(static_cast<std::int64_t>(number)) : Json(number);
    }
    case Value::Kind::list: {
      Json items = Json::array();
      for (const Value& item : value.list()) items.push_back(convert(item));
      return items;
    }
    case Value::Kind::map: break;
  }
  Json entries = Json::object();
  for (const auto& [key, item] : value.map()) entries[key] = convert(item);
  return entries;
}

}  // namespace

Value parse_json(const Source& source, Warnings& warnings) {
  const std::string text = relaxed(source.as_typed());
  TreeBuilder builder(source.name, warnings);
  int line = 1;
  JsonEvents events(builder, line);
  Json::sax_parse(LineCounter{text.data(), &line}, LineCounter{text.data() + text.size(), &line},
                  &events, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return builder.finish();
}

std::string to_json(const Value& value) {
  return convert(value).dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace memest
