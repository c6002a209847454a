#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "memest/value.hpp"

// Turns untrusted text into a Value, within fixed limits. Every format starts here.

namespace memest {

constexpr std::size_t kLargestFile = std::size_t{4} << 20U;
constexpr std::size_t kDeepestNesting = 64;
constexpr std::size_t kMostNodes = 1000000;

using Warnings = std::vector<std::string>;

/// Text as UTF-8 with \n line ends, whatever encoding and line ends it was saved with.
struct Source {
  std::string name;
  /// Without look-alikes: the text in which to look for syntax, keys and flags.
  std::string text;
  /// With them, where that differs. The parsers take quoted values from here.
  std::string typed;

  std::string_view as_typed() const { return typed.empty() ? text : typed; }
};

Source read_source(const std::string& path);
Source decode_source(std::string name, std::string_view bytes);

Value parse_yaml(const Source& source, Warnings& warnings);
Value parse_json(const Source& source, Warnings& warnings);
Value parse_toml(const Source& source, Warnings& warnings);
/// Whether the first line that says anything is a TOML table or assignment.
bool looks_like_toml(std::string_view text);
/// JSON if it starts so, TOML if it is named or starts so, and else YAML.
Value parse_document(const Source& source, Warnings& warnings);
/// The text after `=` in an option. Text that is not YAML stands for itself.
Value parse_option_value(std::string_view text);

/// Builds a tree from a parser's events, and enforces the limits as it goes.
class TreeBuilder {
 public:
  TreeBuilder(const std::string& name, Warnings& warnings);

  /// A finished node, with what it adds to the limits wherever an alias repeats it.
  struct Node {
    Value value;
    std::size_t size = 1;
    std::size_t height = 0;
  };

  void open(bool is_map, int line);
  Node close();
  /// Adds a key, a value or an item, whichever is due.
  void add(const Node& node, int line);
  Value finish() { return std::move(root_); }
  [[noreturn]] void fail(int line, std::string_view cause) const;
  void warn(int line, std::string_view text);

 private:
  struct Open {
    bool is_map;
    int line;
    std::size_t nodes_before;
    std::size_t height = 0;
    Value::List items;
    Value::Map entries;
    std::unordered_map<std::string, std::size_t> index;
    Value::List merged;
    Value key;
    int key_line = 0;  // 0 while a key is due
  };
  void attach(const Node& node, int line);
  void add_entry(Open& parent, const Value& value);

  std::shared_ptr<const std::string> name_;
  Warnings& warnings_;
  std::vector<Open> open_;
  std::size_t nodes_ = 0;
  Value root_;
};

}  // namespace memest
