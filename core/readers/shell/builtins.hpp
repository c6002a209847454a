#pragma once

#include "readers/shell/expansion.hpp"

namespace memest::shell {

/// Takes the leading options off `words`, and returns their letters.
std::string take_options(Arguments& words);
/// The number after `shift`, `break` or `exit`; 1 if it is no number.
std::int64_t count_argument(Arguments arguments, std::int64_t otherwise);

/// The commands that set variables or print, and run no other command.
class Builtins {
 public:
  Builtins(Context& context, State& state, Clues& clues, Expander& expander)
      : context_(context), state_(state), clues_(clues), expander_(expander) {}

  /// shift, let, set, shopt, unset, getopts, read and printf -v. False, with nothing done, for any
  /// other.
  bool run_setter(const SyntaxNode& node, const std::string& name, Arguments arguments);
  /// What echo prints. It is also kept as a clue.
  Text echo(Arguments arguments);
  /// What cat of a here-document, expr or seq prints. Nothing for any other command.
  std::optional<Text> output_of(const SyntaxNode& node, const std::string& name,
                                Arguments arguments);

 private:
  void shift(Arguments arguments);
  void set_options(Arguments arguments);
  void shopt(Arguments arguments);
  void set_option(const Text& option, bool is_on);
  void unset(Arguments arguments);
  /// These two are in input.cpp.
  void read_input(const SyntaxNode& node, const std::string& command, Arguments arguments);
  void forget(Arguments names);
  void next_option(Arguments arguments);

  Context& context_;
  State& state_;
  Clues& clues_;
  Expander& expander_;
};

}  // namespace memest::shell
