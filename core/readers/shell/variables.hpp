#pragma once

#include <memory>

#include "readers/shell/context.hpp"

namespace memest::shell {

/// An index, or zero and the key of an associative array. A scalar is item {0, ""}.
using Key = std::pair<std::int64_t, std::string>;

struct Variable {
  std::map<Key, Text> items;
  bool is_array = false;
  bool is_associative = false;
  bool is_exported = false;
  bool is_integer = false;
  bool is_readonly = false;
  bool is_temporary = false;  // the A of `A=1 function`, or a local that hides it
  bool is_kept = false;       // `export` makes a temporary one outlast the call
  char letter_case = 0;       // u or l, as given to `declare`
  Doubt absence = 0;          // why it is not known whether it is set at all
  Doubt treatment = 0;        // why it is not known what an assignment does to it
  std::string reference;      // the variable that it stands for, after `declare -n`

  Words values() const;
  void push(Text value);
  /// Why the number of items is not known.
  Doubt doubt_of_length(Context& context) const;
  /// Why it is not known which item has this index: one up to it may be absent.
  Doubt doubt_of_place(Context& context, const Key& key) const;
  /// As above, for `name[key]` written out: that item may also be a command's several words.
  Doubt doubt_of_item(Context& context, const Key& key) const;
  /// A negative index counts from the end.
  std::int64_t index_of(std::int64_t written) const;
};

/// What stands for a temporary variable whose value, during the call and after it, is not known.
Variable outlasting(Context& context);

/// Marks that `set` has replaced the arguments.
constexpr const char* kArgumentsWereSet = "-arguments";

/// Options are kept as variables that no script can name, so branches and subshells cover them.
inline std::string option_variable(const std::string& option) { return "-" + option; }

/// What a value is when it is `first` or `second` according to `doubt`. Shared words stay certain.
Text either(Context& context, const Text& first, const Text& second, Doubt doubt);
Words either(Context& context, const Words& first, const Words& second, Doubt doubt);

/// A script's variables, cheap to copy at a branch. The positional arguments are the array "@".
class Variables {
 public:
  using Overrides = std::map<std::string, std::string>;
  Variables(Context& context, const Overrides& overrides)
      : context_(&context), overrides_(&overrides) {}

  /// An empty variable if it was never set. The reference lasts until the variable is changed.
  const Variable& find(const std::string& name) const;
  Variable copy(const std::string& name) const;
  /// These two act on a name reference itself. All others act on the variable that it names.
  Variable copy_own(const std::string& name) const;
  void put_own(const std::string& name, Variable variable);
  std::optional<Text> get(const std::string& name, const Key& key = {}) const;
  /// The value, or a hole that says how to give one.
  Text get_or_hole(const std::string& name, const Key& key = {}) const;
  void put(const std::string& name, Variable variable);
  void set(const std::string& name, Text value, const Key& key = {});
  void set_arguments(std::span<const Text> arguments, Doubt absence = 0);
  /// Makes the variable and all its items unknown, unless --env gives it.
  void forget(const std::string& name, Doubt doubt);
  /// For `what`, which is not followed and may set any variable. It warns, and forgets each single
  /// value. A list of options stays, since no --env could stand in for it.
  void overlook(std::string_view what);
  /// Leaves what a new shell would inherit.
  void keep_exported();
  void merge(const Variables& other, Doubt doubt);
  std::map<std::string, std::string> exported() const;
  std::size_t size() const { return table_.size(); }

 private:
  const Variable& find_own(const std::string& name) const;
  const std::string& target_of(const std::string& name) const;
  Text settled(const std::string& name, Text value) const;
  Variable merged(const std::string& name, const Variables& other, Doubt doubt) const;

  Context* context_;
  const Overrides* overrides_;
  std::map<std::string, std::shared_ptr<const Variable>> table_;
};

/// A whole number, unless there is a doubt.
struct Number {
  std::int64_t value = 0;
  Doubt doubt = 0;
};

Text number_text(Number number, int line);
/// Bash's arithmetic. A faulty expression is unknown, and so an error only if it matters.
Number calculate(Context& context, Variables& variables, const Text& expression);

}  // namespace memest::shell
