// Control flow: which commands run.

#include "readers/shell/interpreter.hpp"

#include <utility>

#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr std::size_t kMostLoopTurns = 10000;
/// A loop of unknown length is followed so many times, for a doubt to pass between its variables.
constexpr int kUndecidedTurns = 3;

/// Whether it is the `true` of `while true`.
bool is_always_true(const SyntaxNode& condition) {
  if (condition.children.size() == 1) return is_always_true(condition.children[0]);
  if (condition.words.size() > 3) return false;
  std::string text;
  for (const Word& word : condition.words) text += bare_text(word);
  return is_listed(text, "true : 1 [1]");
}

}  // namespace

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
  for (const Word& output : node.outputs) files_.note_written(expander_.whole(output));
  if (node.is_background) {
    in_subshell([&] { run_kind(node); });
    state_.status = {};
  } else {
    run_kind(node);
  }
  is_capturing_ = was_capturing;
  if (node.is_negated && state_.flow == Flow::running)
    state_.status = {!state_.status.ok, state_.status.doubt};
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
      state_.functions[node.name] = std::make_shared<Function>(Function{node.function});
      state_.status = {};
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
    case SyntaxNode::pipeline: return run_pipeline(node);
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
  assignments_.in_subshell([&] { arms_.isolate(action); });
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
    const Status before = state_.status;
    branch(
        {before.ok == needs_success, before.doubt}, [&] { run(next); },
        [&] {
          state_.status = {!needs_success, 0, before.failure};
        });
  }
}

void Interpreter::run_pipeline(const SyntaxNode& node) {
  if (node.children.size() == 1) return run(node.children[0]);
  Status failure;  // of the last stage that may have failed
  for (const SyntaxNode& stage : node.children) {
    const bool is_last = &stage == &node.children.back();
    const bool was_capturing = std::exchange(is_capturing_, is_capturing_ && is_last);
    branch(
        is_last ? option_status(context_, state_, "lastpipe") : Status{false}, [&] { run(stage); },
        [&] { in_subshell([&] { run(stage); }); });
    is_capturing_ = was_capturing;
    if (!state_.status.ok || state_.status.doubt != 0) failure = state_.status;
  }
  branch(
      option_status(context_, state_, "pipefail"), [&] { state_.status = failure; }, [] {});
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
  const Words items = expander_.items(node.words);
  if (items.empty()) state_.status = {};
  for (const Text& item : items) {
    const auto turn = [&] {
      state_.variables.set(node.name, item);
      run_turn(node.children[0]);
    };
    // An unknown word may stand for no turn, or for many.
    const bool may_vanish = !item.empty() && item[0].doubt != 0;
    const std::size_t launches = trainings_.count();
    const int most = may_vanish && has_unknown(item) ? kUndecidedTurns : 1;
    for (int turns = 0; turns < most && trainings_.count() == launches; ++turns) {
      branch({true, may_vanish ? item[0].doubt : Doubt{0}}, turn, [] {});
    }
  }
}

void Interpreter::run_repetition(const SyntaxNode& node) {
  const bool is_endless = is_always_true(node.children[0]);
  const std::size_t launches = trainings_.count();
  const std::size_t parked = arms_.parked();
  Status last;  // of the body, which is that of the loop
  int undecided = 0;
  const auto turn = [&] {
    run_turn(node.children[1]);
    last = state_.status;
    if (node.children.size() > 2) run(node.children[2]);
  };
  for (std::size_t turns = 0; turns < kMostLoopTurns; ++turns) {
    // A loop that retries until some command works: two turns show all that it changes.
    if (is_endless && (trainings_.count() > launches || (turns > 1 && arms_.parked() > parked)))
      return;
    run(node.children[0]);
    if (state_.flow != Flow::running) return;
    const Status condition = state_.status;
    const Status before = last;
    branch(condition, turn, [&] { state_.status = before; });
    if (condition.doubt == 0 ? !condition.ok
                             : ++undecided == kUndecidedTurns || trainings_.count() > launches)
      return;
  }
  context_.line = node.line;
  context_.fail(fmt::format("the loop passes the limit of {} turns; remove it", kMostLoopTurns));
}

Training follow_script(Context& context, Variables variables, const Text& script,
                       const Marker& marker) {
  return Interpreter(context, std::move(variables), marker).follow(script);
}

Words expand_words(Context& context, Variables variables, std::span<const Word> words) {
  const Marker none{[](std::string_view /*word*/) { return false; }};
  return Interpreter(context, std::move(variables), none).expand(words);
}

}  // namespace memest::shell
