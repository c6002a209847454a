#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "job/edits.hpp"
#include "job/job.hpp"
#include "job/registry.hpp"

namespace memest {

constexpr std::string_view kSaves = "(saves memory)";
constexpr std::string_view kAdds = "(adds memory)";

/// What the input leaves to say besides its numbers.
struct Notes {
  std::vector<std::string> assumptions;
  /// An entry ends with `kSaves` or `kAdds` where it is known which way the true figure lies.
  std::vector<std::string> unmodelled;
  std::vector<std::string> warnings;
};

/// A name and value as the user wrote them, whose meaning depends on the plugins in use.
struct Setting {
  std::string name;
  Value value;
  std::string place;
  Level level = level::unset;
};

/// How the input's framework makes one field follow others. It runs after the options and for each
/// strategy, so an option gives what the same edit to the file gives.
struct Follower {
  /// Gives null to leave the field alone, and a choice or a flag as the number that `Job` holds.
  using Rule = std::function<Value(const Job&)>;

  Field field;
  Rule rule;
  Level level;  ///< A source above this one that states the field ends the following.
};

/// What a setting of the input demands of every strategy, or its framework would not start.
struct Demand {
  std::function<bool(const Job&)> is_met;
  std::string refusal;
};

/// The terms in which a plan can be pasted back into the input.
enum class Dialect : std::uint8_t { options, megatron, mindformers_legacy, mindformers_mcore };

/// Everything that the files and options state, with where they state it.
class Spec {
 public:
  explicit Spec(std::shared_ptr<const Registry> registry)
      : registry_(std::move(registry)), job_(registry_.get()) {}

  const Registry& registry() const { return *registry_; }

  /// Each source beats those before it.
  void begin_file() { level_ = std::max(level_ + 1, level::first_file); }
  void begin_options() { level_ = std::max(level_ + 1, level::first_option); }

  void set(Field field, const Value& value, const std::string& place);
  /// The same for what a file only implies: an earlier file's word stands.
  void imply(Field field, const Value& value, const std::string& place);
  /// States what the input's framework does when its file is silent.
  void set_format_default(Field field, const Value& value, const std::string& place);
  /// The rule sees the job with its degrees and batch solved, and with earlier followers applied.
  void follow(Field field, Follower::Rule rule, const std::string& place);
  /// Takes any key of a job file: a field, an alias, `formulas`, `modules`, `MODULE.FIELD`, or a
  /// plugin's field.
  void set(std::string_view name, const Value& value, const std::string& place);
  /// Whether a name is `PART.PROPERTY`, and not a module's field.
  bool is_property(std::string_view name) const;
  /// Adds such a one to the field `properties`.
  void set_property(std::string_view name, const Value& value, const std::string& place);
  /// Tells the readers, before they run, of an option that will replace what a file states.
  void foresee(std::string_view name, const Value& value);
  /// The value that such an option gives a count; else null.
  Value foreseen(Field field) const {
    return foreseen_.contains(field) ? foreseen_.at(field) : Value();
  }
  /// Whether a person named the field in an option or a job file, and no reader did for them.
  bool is_typed(Field field) const { return typed_[index_of(field)]; }
  /// A saved job spells out every field, so none of them was anyone's wish.
  void forget_typed();
  /// Gives a name that is newer than the first plugin ABI its meaning, once the plugins are known.
  /// Where one of them declared it, the built-in field is put back; else an error in it is thrown.
  void settle(const Setting& setting, bool is_plugins);
  void add_formula(std::string slot, const Value& text, const std::string& place);

  /// The module of this name, which is added after the others if it is new. What is set on it
  /// counts as from the current source.
  Spec& module(const std::string& name);

  /// A module runs under the runtime of its language model.
  void take_runtime(const Spec& whole) { job_.copy(Field::runtime, whole.job_, level::fallback); }

  const Job& job() const { return job_; }
  const std::string& origin(Field field) const { return origins_[index_of(field)]; }

  /// The modules that come before the language model, such as a vision encoder, in order.
  std::vector<Spec> modules;
  std::string module_name;
  Dialect dialect = Dialect::options;
  std::optional<RecipeSource> recipe;
  std::vector<KeysOfField> keys_of_fields;
  /// The layers as the input spells them, where a plan must spell them again.
  std::string layer_symbols;
  Notes notes;
  std::vector<Follower> followers;
  std::vector<Demand> demands;
  std::vector<Setting> formulas;
  /// Names that are no field of memest's, or that a plugin may have declared before memest did.
  std::vector<Setting> plugin_settings;
  /// The names `PART.PROPERTY` that a person set.
  std::vector<std::string> typed_properties;
  /// Facts that this format never holds, with how to give each.
  std::map<Field, std::string> needs;
  /// Why the model that a recipe names was not found, and what to do.
  std::string missing_model;
  /// Why the model is refused without a plugin or a census; empty for one that memest knows.
  std::string unknown_structure;
  /// What went wrong when such a model was read as a Llama-like one. Only a census makes up for it.
  std::string misread;
  /// The last framework's file that stated the model's sizes.
  std::string model_source;
  /// The formula that an evaluator file asks to trace.
  std::string traced;
  /// Whether any input took the words after `--`.
  bool took_arguments = false;
  /// Plugins whose changes a saved job already holds.
  std::vector<std::string> applied_hooks;
  /// The files as they were parsed, for plugins to read.
  std::vector<Value> documents;
  std::vector<std::string> files;

 private:
  /// Splits `vision.hidden` into that module and the rest; null if it names no module.
  std::pair<Spec*, std::string> owner_of(const std::string& name);
  /// Where a nested value was written, if that is known better than by `outer`.
  std::string place_of(const Value& item, const std::string& outer) const;
  void set_modules(const Value& value, const std::string& place);
  void set_formulas(const Value& value, const std::string& place);
  void set_at(Level level, Field field, const Value& value, const std::string& place);

  std::shared_ptr<const Registry> registry_;
  Job job_;
  std::array<std::string, kFieldCount> origins_;
  std::bitset<kFieldCount> typed_;
  std::map<Field, Value> foreseen_;
  Level level_ = level::unset;
};

}  // namespace memest
