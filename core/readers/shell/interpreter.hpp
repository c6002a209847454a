#pragma once

#include <utility>

#include "readers/shell/arms.hpp"
#include "readers/shell/assignments.hpp"
#include "readers/shell/builtins.hpp"
#include "readers/shell/conditions.hpp"
#include "readers/shell/files.hpp"
#include "readers/shell/trainings.hpp"

// Follows a script as bash would, except that a command is only ever looked at.

namespace memest::shell {

class Interpreter {
 public:
  Interpreter(Context& context, Variables variables, const Marker& marker)
      : context_(context),
        state_{std::move(variables)},
        trainings_(context, state_, clues_, marker) {}

  Training follow(const Text& script) {
    run_text(script, true);
    return trainings_.finish();
  }
  Words expand(std::span<const Word> words) { return expander_.words(words); }

 private:
  void run_text(const Text& text, bool is_script = false);
  void run(const SyntaxNode& node);
  void run_kind(const SyntaxNode& node);
  void branch(Status condition, const Action& yes, const Action& no);
  void in_subshell(const Action& action);
  Text output_of(const SyntaxNode& node);
  void run_chain(const SyntaxNode& node);
  void run_pipeline(const SyntaxNode& node);
  void run_choice(const SyntaxNode& node, std::size_t first);
  void run_selection(const SyntaxNode& node, const Text& subject, std::size_t first);
  void run_turn(const SyntaxNode& body);
  void run_for_each(const SyntaxNode& node);
  void run_repetition(const SyntaxNode& node);

  void run_simple(const SyntaxNode& node);
  void dispatch(const SyntaxNode& node, Arguments words, bool may_be_function = true);
  void run_program(Arguments words);
  void call(const Function* function, Arguments arguments);
  void source(Arguments arguments);
  /// Runs a function's body or a sourced file, which is written on `line` and which `return` ends.
  void run_until_return(int line, const Action& body);
  void print(const Text& text);
  // Each of these returns false, with nothing done, for a command that is not its own.
  bool run_control(const std::string& name, Arguments arguments);
  bool run_printer(const SyntaxNode& node, const std::string& name, Arguments arguments);
  bool run_inner_shell(const SyntaxNode& node, Arguments words);

  Context& context_;
  State state_;
  Clues clues_;
  Trainings trainings_;
  Arms arms_{context_, state_, clues_};
  Expander expander_{context_, state_, clues_,
                     [this](const SyntaxNode& node) { return output_of(node); }};
  Files files_{context_, state_};
  Conditions conditions_{context_, state_, clues_, expander_, files_};
  Assignments assignments_{context_, state_, expander_};
  Builtins builtins_{context_, state_, clues_, expander_};
  Words outer_words_;  // such as the srun before a `bash -c`
  int loop_depth_ = 0;
  int source_depth_ = 0;
  bool can_return_ = false;
  bool is_in_eval_ = false;
  bool is_capturing_ = false;  // whether output goes to a command substitution
};

/// The last command that starts training. Fails, with the likely cause, if there is none.
Training follow_script(Context& context, Variables variables, const Text& script,
                       const Marker& marker);
/// The arguments that `words` become, where no script stands around them.
Words expand_words(Context& context, Variables variables, std::span<const Word> words);

}  // namespace memest::shell
