#pragma once

#include <functional>
#include <map>

#include "readers/section.hpp"

// The language of family and format files, which docs/data-files.md describes.

namespace memest {

constexpr std::string_view kFieldPrefix = "field.";
constexpr std::string_view kModulePrefix = "has_module.";
constexpr std::string_view kTopPrefix = "top.";
/// What a rule can ask of a key, after a dot.
constexpr std::string_view kKeyProperties = "count stated bytes item from_1";

/// Applies a format's table to a file. `origin` is what its constant fields are said to come from.
void apply_table(const Value& table, const Section& keys, const std::string& origin);

/// States a table's `fields`, as defaults that the input can override.
void state_constants(const Value& fields, const std::string& origin, Spec& spec);

/// Each throws for a mistake in such a file, with its line.
void check_family_file(const Value& data, const std::string& name);
void check_format_file(const Value& data, const std::string& name);

/// The entry that a data file names under `key`.
template <class T>
const typename Shelf<T>::Entry& entry_named(const Shelf<T>& shelf, const Value& name,
                                            const char* key) {
  const auto* entry = shelf.entry(name.text());
  if (entry == nullptr) {
    refuse("{}: the {} {} is unknown, or leads back to this file{}", name.place(), key,
           in_quotes(name.text()), suggestion_and_list(name.text(), shelf.names()));
  }
  return *entry;
}

using KeyVisitor = std::function<void(const std::string&)>;
/// Visits each key that a table's rules name, but not its sections'. Throws for a malformed rule.
void visit_keys(const Value& table, const KeyVisitor& visit);
/// Every key that a table or its sections read, folded, as a path from the top.
std::set<std::string> keys_read_by(const Value& table);
/// A word among `choices` is a constant, where the rule gives it as its result.
void visit_rule(const Value& rule, const KeyVisitor& visit, std::string_view choices = "");

/// What a name in a table sets: a field or a property of the job or of a module, or a plugin's
/// field.
struct Target {
  Spec& spec;
  std::string name;
  std::optional<Field> field;
};
Target find_target(const std::string& name, Spec& spec);
/// The layers of a job, once the options have had their say.
Count foreseen_layers(const Spec& spec);

/// How to read `NAME` or `NAME.WORD` of a job, for a field or a quantity. Throws the cause.
std::function<double(const Job&)> job_reader(std::string_view name);

/// The field of an entry of `paste`, and its value if that is written `FIELD=VALUE`.
std::pair<Field, Value> pasted_setting(const std::string& name, const Value& located);

/// The shortest start of a pattern that gives all of it when repeated.
Value shortest_period(Value::List items);

bool is_key_name(std::string_view text);
bool is_constant_rule(const Value& rule, std::string_view choices);
/// The items of a list, or else the value itself unless it is null.
Value::List one_or_many(const Value& value);

/// An entry of `unmodelled`, `assumptions` or `refused`.
struct NoteRule {
  Value key;        ///< What the note quotes, if anything.
  Value condition;  ///< Null where the key's own value decides.
  Value text;
};
std::vector<NoteRule> note_rules(const Value& notes);

/// A mapping of an input, seen through one table of rules.
class Rules {
 public:
  /// A format's table or one of its sections. A key is looked for in each of `keys` in turn.
  Rules(Value table, std::vector<Section> keys, Rules* outer, std::string origin)
      : table_(std::move(table)),
        keys_(std::move(keys)),
        outer_(outer),
        origin_(std::move(origin)) {}
  /// A family's table, which reads a config.json as a class of transformers does.
  Rules(Value table, Section keys, const std::string& family)
      : Rules(std::move(table), {std::move(keys)}, nullptr, "the " + family + " family") {
    family_ = family;
  }

  /// Lets rules read another part's keys as `name.KEY`. The part must outlive this.
  void add_part(const std::string& name, Rules& part) { parts_[name] = &part; }

  Entry value_of(const Value& rule) { return evaluate(rule).entry; }
  /// Whether the input has a say in that value, and not only the table.
  bool is_stated(const Value& rule) { return evaluate(rule).is_stated; }
  /// States the constant fields, and every field for which a rule gives something.
  void state_fields(Spec& spec);
  /// Lists the notes whose conditions hold, and throws for such an entry of `refused`.
  void add_notes();
  /// Warns of a config.json's key that is one letter from a key that the rules missed.
  void warn_of_slips() const;
  /// Does both, then applies the sections. Where not `is_active`, it only counts its keys as known.
  void apply(Spec& spec, bool is_active);

 private:
  struct Found {
    Entry entry;
    bool is_stated = false;  ///< The input has a say in it, not only the table.
    Value unset_word = {};   ///< What the input holds, where the table counts that as absent.
  };

  bool is_family() const { return !family_.empty(); }
  /// The table in which this one's `defaults`, `aliases` and the like continue, or null.
  const Rules* wider() const { return table_["at"].is_null() ? outer_ : nullptr; }
  const Value& setting(std::string_view kind, std::string_view key) const;
  Rules& top() { return outer_ != nullptr ? outer_->top() : *this; }

  Entry stated_entry(const std::string& key) const;
  Found find(const std::string& key);
  Found property(const std::string& key, std::string_view name);
  /// What an option gives the field that a key states; else null.
  Value edited(const std::string& key) const;
  Found name_value(const std::string& name);
  Found key_value(const std::string& key);
  Found item_of(const std::string& key, const std::string& inner);
  Found compute(const std::string& text);
  bool is_on(const Value& value) const;
  /// Gives a flag.
  Found test(const Value& rule);
  Found choose(const Value& rule, const Found& subject, std::string_view choices);
  Found evaluate_key(const Value& rule, std::string_view choices);
  Found evaluate_union(const Value& rules, std::string_view choices);
  Found evaluate(const Value& rule, std::string_view choices = "");
  Found evaluate_by_layer(const Value& rule, Count layers);
  static Found because_of(const Found& cause, const Value& value);

  void state(Field field, const Value& rule, Spec& spec);
  /// The items of a set in memest's words.
  Value renamed_set(Field field, const Entry& entry);
  /// A rule with the file's keys filled in, which then needs only a job. Empty if it gives nothing.
  Follower::Rule compile(Field field, const Value& rule, bool is_condition);
  Follower::Rule compile_arithmetic(Field field, const std::string& text, bool is_condition);
  void add_followers(Spec& spec);
  std::string spelling_of(const std::string& key) const;
  void add_pasted_keys(Spec& spec);
  void state_for_plugin(const std::string& name, const Value& rule, Spec& spec);
  /// Of a part's property; null where the rule gives nothing.
  Value property_value(const std::string& part, const std::string& name, const Value& rule);
  void list_parts(const Value& rule, Value::List& parts);
  Value layer_definition();
  void state_layers(Spec& spec);
  void count_keys_as_known();
  void apply_section(const Value& table, Spec& spec, bool is_active);

  Value table_;
  std::vector<Section> keys_;
  Rules* outer_;
  std::string origin_;
  std::string family_;
  std::optional<Found> cause_;  ///< The condition under which this section applies.
  std::map<std::string, Rules*> parts_;
  std::map<std::string, Found> found_;
  std::map<std::string, std::vector<bool>> marked_layers_;
  std::optional<Count> layer_;
  Count layers_ = 0;
  bool read_layer_ = false;            ///< A rule gave what may differ from layer to layer.
  std::vector<std::string> deriving_;  ///< The keys whose `derived` rules are running.
  const Spec* stating_ = nullptr;      ///< Whose field a rule is deriving from other keys.
  int window_kinds_ = 1;
};

}  // namespace memest
