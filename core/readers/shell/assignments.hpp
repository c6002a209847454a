#pragma once

#include "readers/shell/expansion.hpp"

namespace memest::shell {

/// Carries out assignments and declarations, and restores what a function's locals hid.
class Assignments {
 public:
  Assignments(Context& context, State& state, Expander& expander)
      : context_(context), state_(state), expander_(expander) {}

  void assign(const Assignment& assignment);
  /// export, local, declare and their kin. `words` are the command and its other words, expanded.
  void declare(Arguments words, std::span<const Assignment> assignments);
  /// As `A=1 command` does: the variables are set and exported only while `command` runs.
  void with_exported(std::span<const Assignment> assignments, const Action& command);
  /// Runs a function's body with its own arguments and locals.
  void with_frame(Arguments arguments, const Action& body);
  /// Runs a subshell's commands, whose locals need not be restored.
  void in_subshell(const Action& commands);

 private:
  using Saved = std::map<std::string, Variable>;

  struct Declaration;

  void assign_array(const Assignment& assignment);
  void declare_word(const Declaration& declaration, const Text& word);
  void declare_one(const Declaration& declaration, const Assignment& assignment, bool has_value);
  void refer(const std::string& name, const Text& target);

  Context& context_;
  State& state_;
  Expander& expander_;
  std::vector<Saved> frames_;  // what each running function's locals hide
};

}  // namespace memest::shell
