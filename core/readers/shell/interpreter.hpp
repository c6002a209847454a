#pragma once

#include "readers/shell/launcher.hpp"
#include "readers/shell/syntax.hpp"

// Follows a script as bash would, except that a command is only ever looked at.

namespace memest::shell {

/// Whether a command succeeded or a test holds, unless there is a doubt.
struct Status {
  bool ok = true;
  Doubt doubt = 0;
};

enum class Flow { running, continuing, breaking, returning, exited };

/// What can differ between the arms of a branch.
struct State {
  Variables variables;
  Text output;  // of the command substitution being read
  Status status;
  Flow flow = Flow::running;
  std::int64_t loops_to_leave = 0;
  std::int64_t shifted = 0;  // so that a missing argument is named as the user counts it
};

/// Collects the words that an expansion gives.
class Fields {
 public:
  /// Many words, one word, or one pattern in which quoted text has backslashes.
  enum Mode { split, whole, pattern };
  Fields(Context& context, Mode mode) : context_(context), mode_(mode) {}
  void add(const Text& text, bool is_quoted);
  /// Parts the items of "$@".
  void next_item();
  void end_word();
  Words take();

 private:
  Context& context_;
  Mode mode_;
  Words words_;
  bool is_open_ = false;
};

class Interpreter {
 public:
  Interpreter(Context& context, Variables variables, const Marker& marker)
      : context_(context), marker_(marker), state_{std::move(variables)} {}

  /// The last command that starts training. Fails if there is none.
  Training read(const Text& script);
  Words expand(std::span<const Word> words);

 private:
  using Action = std::function<void()>;
  using Saved = std::map<std::string, Variable>;
  using Arguments = std::span<const Text>;

  // interpreter.cpp
  void note(std::string text);
  [[noreturn]] void explain_absence();
  void run_text(const Text& text, bool is_script = false);
  void run(const SyntaxNode& node);
  void run_kind(const SyntaxNode& node);
  State fork();
  void merge(State other, Doubt doubt);
  void branch(Status condition, const Action& yes, const Action& no);
  void merge_trainings(const std::shared_ptr<const Training>& before,
                       const std::shared_ptr<const Training>& first, Doubt doubt);
  void resume(Flow flow, std::size_t first_parked);
  void in_subshell(const Action& action);
  Text output_of(const SyntaxNode& node);
  void run_chain(const SyntaxNode& node);
  void run_choice(const SyntaxNode& node, std::size_t first);
  void run_selection(const SyntaxNode& node, const Text& subject, std::size_t first);
  void run_turn(const SyntaxNode& body);
  void run_for_each(const SyntaxNode& node);
  void run_repetition(const SyntaxNode& node);

  // expansion.cpp
  Text expand_whole(const Word& word, Fields::Mode mode = Fields::whole);
  void expand_into(Fields& fields, const Word& word);
  Number evaluate(const Text& expression);
  std::optional<Key> key_of(const std::string& name, const Text& subscript, Doubt& doubt);
  struct Parameter;
  Parameter look_up(const Part& part);
  Parameter look_up(const std::string& name);
  Parameter look_up_all(const std::string& name, bool wants_keys) const;
  void expand_parameter(Fields& fields, const Part& part);
  bool apply_default(Fields& fields, const Part& part, Parameter& parameter);
  void apply_slice(const Part& part, Parameter& parameter);
  Text edited(const Part& part, Text text);

  // conditions.cpp
  Status both(Status first, Status second);
  Status any(Status first, Status second);
  Status is_filled(const Text& text);
  Status matches(const Text& text, const Text& pattern);
  Status compare(const Text& left, const std::string& sign, const Text& right, bool is_extended);
  Status inspect(const std::string& option, const Text& operand);
  struct Test;
  Status test(Arguments words, bool is_extended);
  Status test_any(Test& test);
  Status test_one(Test& test);
  Status run_test(const SyntaxNode& node);

  // commands.cpp
  void run_simple(const SyntaxNode& node);
  void assign(const Assignment& assignment);
  void assign_array(const Assignment& assignment);
  void declare(const SyntaxNode& node, const Words& words);
  void dispatch(const SyntaxNode& node, Arguments words);
  void call(const SyntaxNode& function, Arguments arguments);
  bool run_control(const std::string& name, Arguments arguments);
  bool run_setter(const SyntaxNode& node, const std::string& name, Arguments arguments);
  bool run_printer(const SyntaxNode& node, const std::string& name, Arguments arguments);
  bool run_inner_shell(const SyntaxNode& node, Arguments words);
  void run_external(Arguments words);
  void set_options(Arguments arguments);
  void unset(Arguments arguments);
  void read_input(const SyntaxNode& node, Arguments arguments);
  void next_option(Arguments arguments);
  Text input_of(const SyntaxNode& node);
  void print(const Text& text);

  Context& context_;
  const Marker& marker_;
  State state_;
  /// Arms that left by break, continue or return, waiting to rejoin the others.
  std::vector<std::pair<State, Doubt>> parked_;
  std::map<std::string, std::shared_ptr<const SyntaxNode>> functions_;
  std::vector<Saved> frames_;  // what each running function's locals hide
  Words outer_words_;          // such as the srun before a `bash -c`
  int loop_depth_ = 0;
  bool is_capturing_ = false;

  std::shared_ptr<const Training> training_;
  std::size_t launches_ = 0;
  std::vector<std::string> notes_;

  // Clues for when no training is found.
  Doubt tested_ = 0;   // missing values that the current statement tested
  Doubt suspect_ = 0;  // unknown words of the last command that looked like a launch
  std::string last_echo_;
  int exit_line_ = 0;
};

}  // namespace memest::shell
