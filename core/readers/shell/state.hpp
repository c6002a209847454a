#pragma once

#include <functional>

#include "readers/shell/syntax.hpp"
#include "readers/shell/variables.hpp"

// What a script has come to so far. Every part of the interpreter works on this.

namespace memest::shell {

using Action = std::function<void()>;
using Arguments = std::span<const Text>;

/// Whether a command succeeded or a test holds, unless there is a doubt.
struct Status {
  bool ok = true;
  Doubt doubt = 0;
  int failure = 1;  // $? if it is not ok
};

/// One body, or a choice between two definitions that an undecided branch left. Null is none.
struct Function {
  std::shared_ptr<const SyntaxNode> body;
  Doubt doubt = 0;
  std::shared_ptr<const Function> first;
  std::shared_ptr<const Function> second;
  int depth = 0;
};

enum class Flow { running, continuing, breaking, returning, exited };

/// What can differ between the arms of a branch.
struct State {
  Variables variables;
  std::map<std::string, std::shared_ptr<const Function>> functions;
  Text output;  // of the command substitution being read
  Status status;
  Flow flow = Flow::running;
  std::int64_t loops_to_leave = 0;
  std::int64_t shifted = 0;  // so that a missing argument is named as the user counts it
};

/// Whether an option of `set` or `shopt` is on.
inline Status option_status(Context& context, const State& state, const std::string& name) {
  const Text value = state.variables.get(option_variable(name)).value_or(Text{});
  return {!value.empty(), context.doubt_of(value)};
}

/// What is gathered on the way, to explain a script that starts no training.
struct Clues {
  Doubt tested = 0;   // missing values that the current statement tested
  Doubt suspect = 0;  // unknown words of the last command that looked like a launch
  std::string last_echo;
  int exit_line = 0;
};

}  // namespace memest::shell
