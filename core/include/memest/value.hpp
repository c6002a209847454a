#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace memest {

/// An immutable tree: a config file in any syntax, a field's value, or a JSON result.
/// Copies share their contents.
class Value {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, text, list, map };
  using List = std::vector<Value>;
  using Map = std::vector<std::pair<std::string, Value>>;

  Value() = default;
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Value(T number)
      : kind_(std::is_same_v<T, bool> ? Kind::boolean : Kind::number),
        number_(static_cast<double>(number)) {}
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items);
  Value(Map entries);

  template <class Range>
  static Value list_of(const Range& items) {
    return Value(List(items.begin(), items.end()));
  }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_text() const { return kind_ == Kind::text; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }

  /// Each of these gives zero or nothing for a value of another kind.
  double number() const { return number_; }
  const std::string& text() const;
  const List& list() const;
  const Map& map() const;

  /// The entry of a map, or null.
  const Value& operator[](std::string_view key) const;

  /// "file:line" for a value that was read from a file, else empty.
  std::string place() const;
  int line() const { return line_; }
  Value located(std::shared_ptr<const std::string> file, int line) const;

  /// Compares contents, not places.
  bool operator==(const Value& other) const;

 private:
  Kind kind_ = Kind::null;
  int line_ = 0;
  double number_ = 0;
  std::shared_ptr<const void> contents_;
  std::shared_ptr<const std::string> file_;
};

}  // namespace memest
