#include "readers/shell/arms.hpp"

#include <utility>

namespace memest::shell {

constexpr int kMostDefinitions = 128;

void Arms::follow_both(Doubt doubt, const Action& yes, const Action& no) {
  State other = fork();
  yes();
  std::swap(other, state_);
  no();
  std::swap(other, state_);
  merge(std::move(other), doubt);
}

State Arms::fork() {
  context_.spend_bytes((state_.variables.size() + state_.functions.size()) * sizeof(Text) +
                       state_.output.size());
  return state_;
}

/// Joins another arm to the current one. Of two that go different ways, the nearer goes on.
void Arms::merge(State other, Doubt doubt) {
  if (other.flow < state_.flow) std::swap(other, state_);
  if (other.flow == Flow::exited) {
    if (state_.flow == Flow::exited) clues_.tested = context_.unite(clues_.tested, doubt);
    return;
  }
  if (other.flow != state_.flow || other.loops_to_leave != state_.loops_to_leave) {
    parked_.emplace_back(std::move(other), doubt);
    return;
  }
  state_.variables.merge(other.variables, doubt);
  merge_functions(other, doubt);
  if (state_.output != other.output) {
    const bool has_flags =
        is_among('-', letters(state_.output)) || is_among('-', letters(other.output));
    state_.output = has_flags ? either(context_, state_.output, other.output, doubt) : hole(doubt);
  }
  Status& status = state_.status;
  if (status.ok != other.status.ok || status.doubt != other.status.doubt ||
      (!status.ok && status.failure != other.status.failure)) {
    status.doubt = context_.unite(doubt, context_.unite(status.doubt, other.status.doubt));
  }
}

void Arms::merge_functions(State& other, Doubt doubt) {
  for (const auto& [name, function] : other.functions) state_.functions.try_emplace(name);
  for (auto& [name, function] : state_.functions) {
    const std::shared_ptr<const Function>& second = other.functions[name];
    if (function == second) continue;
    // Each choice is a level of calls, and of destructors.
    const int depth = 1 + std::max(function ? function->depth : 0, second ? second->depth : 0);
    if (depth > kMostDefinitions) {
      context_.fail("a function's definition hangs on too many undecided branches; define it once");
    }
    function = std::make_shared<Function>(Function{nullptr, doubt, function, second, depth});
  }
}

void Arms::resume(Flow flow, std::size_t first_parked) {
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

void Arms::isolate(const Action& action) {
  State outer = fork();
  auto outer_parked = std::exchange(parked_, {});
  action();
  resume(Flow::returning, 0);
  parked_ = std::move(outer_parked);
  outer.output = std::move(state_.output);
  outer.status = state_.status;
  state_ = std::move(outer);
}

}  // namespace memest::shell
