#pragma once

#include <initializer_list>
#include <map>
#include <set>

#include "job/spec.hpp"
#include "support/text.hpp"

namespace memest {

/// One key of a framework's file, or its absence.
struct Entry {
  Value value;
  std::string key;

  explicit operator bool() const { return !is_unset(value); }
  /// "file:line (key)".
  std::string place() const;

  /// Each gives the fallback for an absent key, and throws for a value of the wrong type.
  double number(double fallback) const;
  bool flag(bool fallback) const;
  std::string text(std::string_view fallback = "") const;
  /// One of some space-separated words, the first of which is the default.
  std::string one_of(std::string_view words) const;
  /// Bytes per element of a type such as "bfloat16".
  double dtype_bytes(double fallback) const;
};

using Keys = std::initializer_list<std::string_view>;

/// A mapping in a framework's file. It remembers which keys were asked for, here or in the
/// sections taken from it, so that the rest can be reported.
class Section {
 public:
  /// Messages write `prefix` before each key.
  Section(Spec& spec, Value map, std::string prefix = "")
      : spec_(&spec), map_(std::move(map)), prefix_(std::move(prefix)) {}

  /// The first of these keys that is set. A key may be a dotted path, and its case is ignored.
  Entry find(Keys keys) const;
  Entry operator[](std::string_view key) const { return find({key}); }
  /// The same, without counting the key as known.
  Entry peek(std::string_view key) const;
  /// Has messages write a key as the input does, where that is another name.
  void relabel(std::string_view key, std::string label) const;
  /// A key as messages write it.
  std::string label(std::string_view key) const;
  Section section(std::string_view path) const;
  /// From the root, folded, with a dot after each key.
  const std::string& path() const { return path_; }
  const Value& value() const { return map_; }
  Spec& spec() const { return *spec_; }
  bool is_empty() const { return map_.map().empty(); }

  /// States a field from the first of these keys that is set, and returns that key.
  Entry read(Field field, Keys keys) const;
  /// Where `from` is absent, the value is what the framework takes in its place.
  void set(Field field, const Value& value, const Entry& from) const;
  /// A view in which an absent key states nothing.
  Section without_defaults() const;
  bool states_defaults() const { return states_defaults_; }
  /// Lists a key under `unmodelled`.
  void unmodelled(const Entry& entry, std::string_view what) const;

  /// False for a command line, whose flags are sorted before they come here.
  bool reports_keys() const { return prefix_ != "--"; }
  void count_as_known(std::string_view key) const;
  /// Names keys of the mapping at `path`, which may be empty, that need no warning. A name may
  /// start or end with `*`.
  void count_as_harmless(std::string_view path, const std::string& names) const;
  /// Warns of all other keys, in each mapping that was looked into. For a file's root.
  void warn_of_unknown_keys() const;

 private:
  struct Known {
    std::set<std::string> paths;
    std::vector<std::pair<std::string, std::string>> harmless;
    std::map<std::string, std::string> labels;
  };
  /// The key of `map` that a reader asked for in vain, and that `key` looks like a slip for.
  std::string meant_by(const std::string& key, const Value& map, const std::string& path) const;
  void warn_of_keys_in(const Value& map, const std::string& path, std::string_view harmless) const;

  Spec* spec_;
  Value map_;
  std::string prefix_;
  std::string path_;
  bool states_defaults_ = true;
  std::shared_ptr<Known> known_ = std::make_shared<Known>();
};

/// The value at a dotted path, whatever the case of its keys.
const Value& look_up(const Value& root, std::string_view path);

}  // namespace memest
