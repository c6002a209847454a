// Control flow: which commands run, and which part of the reader takes each.

#include "readers/shell/interpreter.hpp"

#include <utility>

#include "readers/shell/arms.hpp"
#include "readers/shell/assignments.hpp"
#include "readers/shell/builtins.hpp"
#include "readers/shell/conditions.hpp"
#include "readers/shell/trainings.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr std::size_t kMostLoopTurns = 10000;

/// These prepare the machine, and a script that works has them succeed.
constexpr std::string_view kTakenToSucceed =
    ": true cd pushd popd mkdir rm cp ln touch chmod sleep wait trap shopt ulimit umask conda "
    "module pip pip3";

/// Whether it is the `true` of `while true`.
bool is_always_true(const SyntaxNode& condition) {
  if (condition.children.size() == 1) return is_always_true(condition.children[0]);
  if (condition.words.size() > 3) return false;
  std::string text;
  for (const Word& word : condition.words) text += bare_text(word);
  return is_listed(text, "true : 1 [1]");
}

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
  void run_choice(const SyntaxNode& node, std::size_t first);
  void run_selection(const SyntaxNode& node, const Text& subject, std::size_t first);
  void run_turn(const SyntaxNode& body);
  void run_for_each(const SyntaxNode& node);
  void run_repetition(const SyntaxNode& node);

  void run_simple(const SyntaxNode& node);
  void dispatch(const SyntaxNode& node, Arguments words);
  void call(const SyntaxNode& function, Arguments arguments);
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
  Conditions conditions_{context_, state_, clues_, expander_};
  Assignments assignments_{context_, state_, expander_};
  Builtins builtins_{context_, state_, clues_, expander_};
  std::map<std::string, std::shared_ptr<const SyntaxNode>> functions_;
  Words outer_words_;  // such as the srun before a `bash -c`
  int loop_depth_ = 0;
  bool is_capturing_ = false;  // whether output goes to a command substitution
};

void Interpreter::run_text(const Text& text, bool is_script) {
  Parser parser(context_, text);
  while (state_.flow == Flow::running) {
    const std::optional<SyntaxNode> node = parser.next();
    if (!node) return;
    if (is_script) {
      clues_.tested = 0;
      clues_.last_echo.clear();
    }
    run(*node);
  }
}

void Interpreter::run(const SyntaxNode& node) {
  if (state_.flow != Flow::running) return;
  const Context::Level level(context_, Context::Level::calls);
  context_.line = node.line;
  context_.spend_steps();
  const bool was_capturing = std::exchange(is_capturing_, is_capturing_ && !node.redirects_output);
  run_kind(node);
  is_capturing_ = was_capturing;
  if (node.is_negated && state_.flow == Flow::running) state_.status.ok = !state_.status.ok;
}

void Interpreter::run_kind(const SyntaxNode& node) {
  switch (node.kind) {
    case SyntaxNode::simple: return run_simple(node);
    case SyntaxNode::chain: return run_chain(node);
    case SyntaxNode::subshell: return in_subshell([&] { run(node.children[0]); });
    case SyntaxNode::choice: return run_choice(node, 0);
    case SyntaxNode::selection: return run_selection(node, expander_.whole(node.words[0]), 0);
    case SyntaxNode::test: state_.status = conditions_.extended_test(node.words); return;
    case SyntaxNode::definition:
      context_.spend_bytes(node.name.size());
      functions_[node.name] = node.function;
      return;
    case SyntaxNode::calculation: {
      const Number number = expander_.evaluate(expander_.whole(node.words[0]));
      state_.status = {number.value != 0, number.doubt};
      return;
    }
    case SyntaxNode::sequence:
      for (auto child = node.children.begin();
           child != node.children.end() && state_.flow == Flow::running; ++child) {
        run(*child);
      }
      return;
    case SyntaxNode::pipeline:
      if (node.children.size() == 1) return run(node.children[0]);
      for (const SyntaxNode& stage : node.children) {
        const bool was_capturing =
            std::exchange(is_capturing_, is_capturing_ && &stage == &node.children.back());
        in_subshell([&] { run(stage); });
        is_capturing_ = was_capturing;
      }
      return;
    case SyntaxNode::for_each:
    case SyntaxNode::repetition: break;
  }
  const std::size_t first_parked = arms_.parked();
  ++loop_depth_;
  node.kind == SyntaxNode::for_each ? run_for_each(node) : run_repetition(node);
  --loop_depth_;
  arms_.resume(Flow::breaking, first_parked);
}

void Interpreter::branch(Status condition, const Action& yes, const Action& no) {
  if (state_.flow != Flow::running) return;
  const Context::Level level(context_, Context::Level::calls);
  if (condition.doubt == 0) return condition.ok ? yes() : no();
  const Trainings::Latest before = trainings_.latest();
  Trainings::Latest first;
  arms_.follow_both(condition.doubt, yes, [&] {
    first = trainings_.rewind(before);
    no();
  });
  trainings_.merge(before, first, condition.doubt);
}

void Interpreter::in_subshell(const Action& action) {
  const int outer_loops = std::exchange(loop_depth_, 0);
  assignments_.without_frames([&] { arms_.isolate(action); });
  loop_depth_ = outer_loops;
}

Text Interpreter::output_of(const SyntaxNode& node) {
  const int line = context_.line;
  const bool was_capturing = std::exchange(is_capturing_, true);
  Text outer = std::exchange(state_.output, {});
  in_subshell([&] { run(node); });
  Text output = std::exchange(state_.output, std::move(outer));
  is_capturing_ = was_capturing;
  context_.line = line;
  while (!output.empty() && output.back().c == '\n') output.pop_back();
  return output;
}

void Interpreter::run_chain(const SyntaxNode& node) {
  run(node.children[0]);
  for (std::size_t i = 1; i < node.children.size() && state_.flow == Flow::running; ++i) {
    const SyntaxNode& next = node.children[i];
    const bool needs_success = next.link == '&';
    context_.spend_steps();
    branch(
        {state_.status.ok == needs_success, state_.status.doubt}, [&] { run(next); },
        [&] { state_.status = {!needs_success}; });
  }
}

void Interpreter::run_choice(const SyntaxNode& node, std::size_t first) {
  for (; first + 1 < node.children.size(); first += 2) {
    run(node.children[first]);
    if (state_.flow != Flow::running) return;
    if (!state_.status.ok && state_.status.doubt == 0) continue;
    return branch(
        state_.status, [&] { run(node.children[first + 1]); },
        [&] { run_choice(node, first + 2); });
  }
  state_.status = {};
  if (first < node.children.size()) run(node.children[first]);
}

void Interpreter::run_selection(const SyntaxNode& node, const Text& subject, std::size_t first) {
  for (; first < node.children.size(); ++first) {
    const Status is_chosen = conditions_.matches_a_label(subject, node.children[first].labels);
    if (!is_chosen.ok && is_chosen.doubt == 0) continue;
    const auto run_arm = [&] {
      std::size_t arm = first;
      state_.status = {};
      run(node.children[arm]);
      while (node.children[arm].link == '&' && arm + 1 < node.children.size()) {
        context_.spend_steps();
        run(node.children[++arm]);
      }
      if (node.children[arm].link == ';') run_selection(node, subject, arm + 1);
    };
    return branch(is_chosen, run_arm, [&] { run_selection(node, subject, first + 1); });
  }
  if (state_.flow == Flow::running) state_.status = {};
}

void Interpreter::run_turn(const SyntaxNode& body) {
  const std::size_t first_parked = arms_.parked();
  run(body);
  arms_.resume(Flow::continuing, first_parked);
}

void Interpreter::run_for_each(const SyntaxNode& node) {
  for (const Text& item : expander_.words(node.words)) {
    const auto turn = [&] {
      state_.variables.set(node.name, item);
      run_turn(node.children[0]);
    };
    // An unknown word may stand for no turn, or for many.
    const bool may_vanish = !item.empty() && item[0].doubt != 0;
    branch({true, may_vanish ? item[0].doubt : Doubt{0}}, turn, [] {});
  }
}

void Interpreter::run_repetition(const SyntaxNode& node) {
  const bool is_endless = is_always_true(node.children[0]);
  const std::size_t launches = trainings_.count();
  const std::size_t parked = arms_.parked();
  const auto turn = [&] {
    run_turn(node.children[1]);
    if (node.children.size() > 2) run(node.children[2]);
  };
  for (std::size_t turns = 0; turns < kMostLoopTurns; ++turns) {
    // A loop that retries until some command works: two turns show all that it changes.
    if (is_endless && (trainings_.count() > launches || (turns > 1 && arms_.parked() > parked)))
      return;
    run(node.children[0]);
    if (state_.flow != Flow::running) return;
    const Status condition = state_.status;
    branch(condition, turn, [&] { state_.status = {}; });
    if (!condition.ok || condition.doubt != 0) return;
  }
  context_.line = node.line;
  context_.fail(fmt::format("the loop passes the limit of {} turns; remove it", kMostLoopTurns));
}

void Interpreter::run_simple(const SyntaxNode& node) {
  const Words words = expander_.words(node.words);
  if (!node.words.empty() && is_declaration(bare_text(node.words[0])))
    return assignments_.declare(node, words);
  if (words.empty()) {
    if (node.words.empty() && node.assignments.empty()) print(hole(context_.command_output()));
    // The status is that of a command substitution, if there is one.
    const auto runs_command = [](const Assignment& assignment) {
      return std::ranges::any_of(assignment.value,
                                 [](const Part& part) { return part.body != nullptr; });
    };
    for (const Assignment& assignment : node.assignments) assignments_.assign(assignment);
    if (std::ranges::none_of(node.assignments, runs_command)) state_.status = {};
    return;
  }
  assignments_.with_exported(node.assignments, [&] { dispatch(node, words); });
}

void Interpreter::dispatch(const SyntaxNode& node, Arguments words) {
  const Context::Level level(context_, Context::Level::calls);
  const std::string name = context_.doubt_of(words[0]) == 0 ? letters(words[0]) : "";
  const Arguments arguments = words.subspan(1);
  if (const auto found = functions_.find(name); found != functions_.end() && !name.empty()) {
    const std::shared_ptr<const SyntaxNode> function = found->second;  // which may redefine itself
    return call(*function, arguments);
  }
  if (run_control(name, arguments)) return;
  state_.status = {name != "false"};
  if (is_listed(name, "exec command builtin")) {
    if (arguments.empty()) return;
    dispatch(node, arguments);
    if (name == "exec") state_.flow = Flow::exited;
  } else if (name == "[" || name == "test") {
    const bool is_closed = name == "[" && letters(words.back()) == "]";
    state_.status = conditions_.plain_test(arguments.first(arguments.size() - (is_closed ? 1 : 0)));
  } else if (name == "source" || name == ".") {
    trainings_.note(fmt::format("line {} sources {}, which is not read", context_.line,
                                in_quotes(arguments.empty() ? "" : base_name(arguments[0]))));
  } else if (name != "false" && !builtins_.run_setter(node, name, arguments) &&
             !run_printer(node, name, arguments) && !run_inner_shell(node, words)) {
    trainings_.consider(outer_words_, words);
    if (is_capturing_) print(hole(context_.command_output()));
    state_.status = {true, is_listed(name, kTakenToSucceed) ? Doubt{0} : context_.command_status()};
  }
}

void Interpreter::call(const SyntaxNode& function, Arguments arguments) {
  const std::size_t first_parked = arms_.parked();
  const int outer_loops = std::exchange(loop_depth_, 0);
  assignments_.with_frame(arguments, [&] {
    run(function);
    arms_.resume(Flow::returning, first_parked);
  });
  loop_depth_ = outer_loops;
}

bool Interpreter::run_control(const std::string& name, Arguments arguments) {
  if (name == "eval") {
    run_text(joined(arguments));
  } else if (name == "exit" || name == "return") {
    if (!arguments.empty()) {
      state_.status = {count_argument(arguments, 0) == 0, context_.doubt_of(arguments[0])};
    }
    state_.flow =
        name == "return" && assignments_.is_in_function() ? Flow::returning : Flow::exited;
    clues_.exit_line = context_.line;
  } else if (name == "break" || name == "continue") {
    state_.status = {};
    if (loop_depth_ == 0) return true;
    state_.flow = name == "break" ? Flow::breaking : Flow::continuing;
    state_.loops_to_leave =
        std::clamp<std::int64_t>(count_argument(arguments, 1), 1, loop_depth_) - 1;
  } else {
    return false;
  }
  return true;
}

bool Interpreter::run_printer(const SyntaxNode& node, const std::string& name,
                              Arguments arguments) {
  std::optional<Text> output;
  if (name == "echo") {
    output = builtins_.echo(arguments);
  } else if (is_capturing_) {
    output = builtins_.output_of(node, name, arguments);
  }
  if (output) print(*output);
  return output.has_value();
}

void Interpreter::print(const Text& text) {
  if (is_capturing_) append(state_.output, text);
}

/// Handles `... bash -c TEXT`, and a here-document that is given to a shell or to sbatch.
bool Interpreter::run_inner_shell(const SyntaxNode& node, Arguments words) {
  if (is_listed(letters(words[0]), "printf cat tee logger")) return false;
  const auto shell = std::ranges::find_if(
      words, [](const Text& word) { return is_listed(base_name(word), "bash sh zsh sbatch"); });
  if (shell == words.end()) return false;
  Arguments rest{shell + 1, words.end()};
  const bool has_text = is_among('c', take_options(rest)) && base_name(*shell) != "sbatch";
  if (has_text ? rest.empty() : !node.input || !rest.empty()) return false;
  const Text text = has_text ? rest[0] : expander_.input_of(node);
  const std::size_t outer_size = outer_words_.size();
  outer_words_.insert(outer_words_.end(), words.begin(), shell);
  in_subshell([&] {
    state_.variables.set_arguments(rest.subspan(std::min<std::size_t>(2, rest.size())));
    if (!has_text) apply_directives(context_, state_.variables, text);
    run_text(text);
  });
  outer_words_.resize(outer_size);
  return true;
}

}  // namespace

Training follow_script(Context& context, Variables variables, const Text& script,
                       const Marker& marker) {
  return Interpreter(context, std::move(variables), marker).follow(script);
}

Words expand_words(Context& context, Variables variables, std::span<const Word> words) {
  const Marker none = [](std::string_view /*word*/) { return false; };
  return Interpreter(context, std::move(variables), none).expand(words);
}

}  // namespace memest::shell
