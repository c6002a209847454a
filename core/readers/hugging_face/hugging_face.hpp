#pragma once

#include <map>

#include "readers/family.hpp"
#include "readers/section.hpp"

namespace memest {

/// A config.json, or one model's part of it, seen through its family: a key may be stated under an
/// alias, or left to the class's default.
///
/// It applies the family's rules. A rule is one of:
///   - a key, or arithmetic over keys; it gives nothing if a key is absent or null
///   - a number, a flag, or one of the field's choices
///   - a list of rules, of which the first that gives something counts
///   - {if, then, else}; a condition that gives nothing is false
/// Beside the keys there are `KEY.count`, the length of a list; `window_kinds`, 2 where only some
/// layers have a window; and `layer`, in the rule for a field that has an entry for each layer.
/// There a list of indices or of layer types is 1 for the layers that it marks.
class ModelConfig {
 public:
  ModelConfig(Value stated, Family family, std::string prefix = "")
      : stated_(std::move(stated)), family_(std::move(family)), prefix_(std::move(prefix)) {}

  const Family& family() const { return family_; }
  /// Lets rules read another part's keys as `name.KEY`. The part must outlive this.
  void add_part(const std::string& name, ModelConfig& part) { parts_[name] = &part; }

  /// States the family's structure, and every field for which a rule gives something.
  void state_fields(Spec& spec);
  /// Lists the family's `unmodelled` and `assumptions` whose conditions hold.
  void add_notes(Notes& notes);

 private:
  struct Found {
    Entry entry;
    bool is_stated = false;  ///< The file has a say in it, not only the class.
  };

  const Found& find(const std::string& key);
  Found name_value(const std::string& name);
  Found compute(const std::string& text);
  Found evaluate(const Value& rule, std::string_view choices = "");
  Found evaluate_by_layer(const Value& rule, Count layers);
  void state(Field field, const Value& rule, Spec& spec);

  Value stated_;
  Family family_;
  std::string prefix_;
  std::map<std::string, ModelConfig*> parts_;
  std::map<std::string, Found> found_;
  std::map<std::string, std::vector<bool>> marked_layers_;
  std::optional<Count> layer_;
  Count layers_ = 0;
  int window_kinds_ = 1;
};

}  // namespace memest
