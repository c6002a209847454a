#pragma once

#include "readers/shell/expansion.hpp"

namespace memest::shell {

/// Carries out assignments and declarations, and restores what a function's locals hid.
class Assignments {
 public:
  Assignments(Context& context, State& state, Expander& expander)
      : context_(context), state_(state), expander_(expander) {}

  void assign(const Assignment& assignment);
  /// export, local, declare and their kin. `words` are the node's words after expansion.
  void declare(const SyntaxNode& node, const Words& words);
  /// As `A=1 command` does: the variables are set and exported only while `command` runs.
  void with_exported(std::span<const Assignment> assignments, const Action& command);
  /// Runs a function's body with its own arguments and locals.
  void with_frame(Arguments arguments, const Action& body);
  /// Runs a subshell's commands, which belong to no function.
  void without_frames(const Action& commands);
  bool is_in_function() const { return !frames_.empty(); }

 private:
  using Saved = std::map<std::string, Variable>;

  void assign_array(const Assignment& assignment);

  Context& context_;
  State& state_;
  Expander& expander_;
  std::vector<Saved> frames_;  // what each running function's locals hide
};

}  // namespace memest::shell
