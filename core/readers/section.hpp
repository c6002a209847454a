#pragma once

#include <initializer_list>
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

/// A mapping in a framework's file. It remembers which keys were asked for, so that the rest can
/// be reported.
class Section {
 public:
  /// Messages write `prefix` before each key.
  Section(Spec& spec, Value map, const char* prefix = "")
      : spec_(&spec), map_(std::move(map)), prefix_(prefix) {}

  /// The first of these keys that is set. A key may be a dotted path, and its case is ignored.
  Entry find(Keys keys) const;
  Entry operator[](std::string_view key) const { return find({key}); }
  Section section(std::string_view path) const;
  const Value& value() const { return map_; }
  bool is_empty() const { return map_.map().empty(); }

  /// States a field from the first of these keys that is set, and returns that key.
  Entry read(Field field, Keys keys) const;
  /// The same, with what the framework takes for an absent key.
  Entry read_or(Field field, std::string_view key, const Value& fallback) const;
  void set(Field field, const Value& value, const Entry& from) const;
  /// A view in which an absent key states nothing.
  Section without_defaults() const;
  /// Lists a key under `unmodelled`.
  void unmodelled(const Entry& entry, std::string_view what) const;
  /// Warns of the keys that nobody asked for, unless `harmless` names them. There, a name may
  /// start or end with `*`.
  void warn_of_unknown_keys(std::string_view harmless) const;

 private:
  Spec* spec_;
  Value map_;
  const char* prefix_;
  bool states_defaults_ = true;
  mutable std::set<std::string> asked_;
};

/// The value at a dotted path, whatever the case of its keys.
const Value& look_up(const Value& root, std::string_view path);
/// Whether a space-separated list holds a name. Entries may start or end with `*`.
bool matches_any(std::string_view patterns, std::string_view name);

}  // namespace memest
