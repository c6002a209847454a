// Control flow. An undecided branch runs both arms on copies of the state, and merges them.

#include "readers/shell/interpreter.hpp"

#include <utility>

#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr std::size_t kMostLoopTurns = 10000;
constexpr std::size_t kMostScriptNotes = 16;

/// Whether it is the `true` of `while true`.
bool is_always_true(const SyntaxNode& condition) {
  if (condition.children.size() == 1) return is_always_true(condition.children[0]);
  if (condition.words.size() > 3) return false;
  std::string text;
  for (const Word& word : condition.words) text += bare_text(word);
  return is_listed(text, "true : 1 [1]");
}

}  // namespace

Training Interpreter::read(const Text& script) {
  run_text(script, true);
  if (!training_) explain_absence();
  Training training = *training_;
  if (launches_ > 1) {
    training.notes.push_back(
        fmt::format("the script starts training {} times; the last, on line {}, is read", launches_,
                    training.line));
  }
  training.notes.insert(training.notes.end(), notes_.begin(), notes_.end());
  return training;
}

void Interpreter::note(std::string text) {
  if (notes_.size() < kMostScriptNotes) add_once(notes_, std::move(text));
}

void Interpreter::explain_absence() {
  const bool exits = state_.flow == Flow::exited && (!state_.status.ok || tested_ != 0);
  std::string cause = "no command in the script starts training";
  std::vector<std::string> remedies = context_.remedies(exits ? tested_ : suspect_);
  if (exits) {
    context_.line = exit_line_;
    cause = "the script exits before it starts training";
    if (!last_echo_.empty()) cause += ", saying " + last_echo_;
  }
  if (remedies.empty()) {
    remedies.emplace_back(exits ? "check the arguments after -- and the variables given by --env"
                                : "give the script that holds the training flags, and pass any "
                                  "arguments that it needs after --");
  }
  remedies.insert(remedies.end(), notes_.begin(), notes_.end());
  context_.fail(cause + "; " + join(remedies, "; "));
}

void Interpreter::run_text(const Text& text, bool is_script) {
  Parser parser(context_, text);
  while (state_.flow == Flow::running) {
    const std::optional<SyntaxNode> node = parser.next();
    if (!node) return;
    if (is_script) {
      tested_ = 0;
      last_echo_.clear();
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
    case SyntaxNode::selection: return run_selection(node, expand_whole(node.words[0]), 0);
    case SyntaxNode::test: state_.status = run_test(node); return;
    case SyntaxNode::definition:
      context_.spend_bytes(node.name.size());
      functions_[node.name] = node.function;
      return;
    case SyntaxNode::calculation: {
      const Number number = evaluate(expand_whole(node.words[0]));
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
  const std::size_t first_parked = parked_.size();
  ++loop_depth_;
  node.kind == SyntaxNode::for_each ? run_for_each(node) : run_repetition(node);
  --loop_depth_;
  resume(Flow::breaking, first_parked);
}

State Interpreter::fork() {
  context_.spend_bytes(state_.variables.size() * sizeof(Text) + state_.output.size());
  return state_;
}

/// Joins another arm to the current one. Of two that go different ways, the nearer goes on.
void Interpreter::merge(State other, Doubt doubt) {
  if (other.flow < state_.flow) std::swap(other, state_);
  if (other.flow == Flow::exited) {
    if (state_.flow == Flow::exited) tested_ = context_.unite(tested_, doubt);
    return;
  }
  if (other.flow != state_.flow || other.loops_to_leave != state_.loops_to_leave) {
    parked_.emplace_back(std::move(other), doubt);
    return;
  }
  state_.variables.merge(other.variables, doubt);
  if (state_.output != other.output) {
    const bool has_flags = is_among('-', letters(state_.output) + letters(other.output));
    state_.output = has_flags ? either(context_, state_.output, other.output, doubt) : hole(doubt);
  }
  Status& status = state_.status;
  if (status.ok != other.status.ok || status.doubt != other.status.doubt) {
    status.doubt = context_.unite(doubt, context_.unite(status.doubt, other.status.doubt));
  }
}

void Interpreter::branch(Status condition, const Action& yes, const Action& no) {
  if (state_.flow != Flow::running) return;
  const Context::Level level(context_, Context::Level::calls);
  if (condition.doubt == 0) return condition.ok ? yes() : no();
  const std::shared_ptr<const Training> before = training_;
  State other = fork();
  yes();
  std::swap(other, state_);
  const std::shared_ptr<const Training> first = std::exchange(training_, before);
  no();
  std::swap(other, state_);
  merge(std::move(other), condition.doubt);
  merge_trainings(before, first, condition.doubt);
}

void Interpreter::merge_trainings(const std::shared_ptr<const Training>& before,
                                  const std::shared_ptr<const Training>& first, Doubt doubt) {
  if (first == training_) return;
  if (first == before || training_ == before) {
    if (training_ == before) training_ = first;
    note(fmt::format("line {} is taken to run, though the branch to it cannot be decided",
                     training_->line));
    return;
  }
  --launches_;
  Training merged{.line = first->line, .program = first->program, .notes = first->notes};
  merged.arguments = either(context_, first->arguments, training_->arguments, doubt);
  merged.devices = first->devices == training_->devices ? first->devices : hole(doubt);
  std::ranges::set_intersection(first->environment, training_->environment,
                                std::inserter(merged.environment, merged.environment.end()));
  training_ = std::make_shared<Training>(std::move(merged));
}

/// Marks the place where `flow` leads: the arms that were on their way here run again.
void Interpreter::resume(Flow flow, std::size_t first_parked) {
  const auto arrives = [&](State& state) {
    if (state.loops_to_leave > 0) {  // `break 2` and `continue 2` first leave one loop
      if (flow == Flow::breaking) --state.loops_to_leave;
      return false;
    }
    if (state.flow != flow) return false;
    state.flow = Flow::running;
    return true;
  };
  arrives(state_);
  std::vector<std::pair<State, Doubt>> waiting;
  while (parked_.size() > first_parked) {
    context_.spend_steps();
    waiting.push_back(std::move(parked_.back()));
    parked_.pop_back();
  }
  for (auto& [state, doubt] : waiting) {
    if (arrives(state)) {
      merge(std::move(state), doubt);
    } else {
      parked_.emplace_back(std::move(state), doubt);
    }
  }
}

void Interpreter::in_subshell(const Action& action) {
  State outer = fork();
  auto outer_parked = std::exchange(parked_, {});
  auto outer_frames = std::exchange(frames_, {});
  const int outer_loops = std::exchange(loop_depth_, 0);
  action();
  resume(Flow::returning, 0);
  loop_depth_ = outer_loops;
  frames_ = std::move(outer_frames);
  parked_ = std::move(outer_parked);
  outer.output = std::move(state_.output);
  outer.status = state_.status;
  state_ = std::move(outer);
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
    Status is_chosen{false};
    for (const Word& label : node.children[first].labels) {
      is_chosen = any(is_chosen, matches(subject, expand_whole(label, Fields::pattern)));
    }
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
  const std::size_t first_parked = parked_.size();
  run(body);
  resume(Flow::continuing, first_parked);
}

void Interpreter::run_for_each(const SyntaxNode& node) {
  for (const Text& item : expand(node.words)) {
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
  const std::size_t launches = launches_;
  const std::size_t parked = parked_.size();
  const auto turn = [&] {
    run_turn(node.children[1]);
    if (node.children.size() > 2) run(node.children[2]);
  };
  for (std::size_t turns = 0; turns < kMostLoopTurns; ++turns) {
    // A loop that retries until some command works: two turns show all that it changes.
    if (is_endless && (launches_ > launches || (turns > 1 && parked_.size() > parked))) return;
    run(node.children[0]);
    if (state_.flow != Flow::running) return;
    const Status condition = state_.status;
    branch(condition, turn, [&] { state_.status = {}; });
    if (!condition.ok || condition.doubt != 0) return;
  }
  context_.line = node.line;
  context_.fail(fmt::format("the loop passes the limit of {} turns; remove it", kMostLoopTurns));
}

}  // namespace memest::shell
