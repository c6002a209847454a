#pragma once

#include "readers/shell/state.hpp"

namespace memest::shell {

/// Follows both arms of a branch that cannot be decided, and joins their states again. What differs
/// between the two is then in doubt. `state` always holds the arm that is being followed.
class Arms {
 public:
  Arms(Context& context, State& state, Clues& clues)
      : context_(context), state_(state), clues_(clues) {}

  /// Runs each action on its own copy of the state. An arm that leaves by break, continue or return
  /// is parked until `resume`; one that exits is dropped, unless both do.
  void follow_both(Doubt doubt, const Action& yes, const Action& no);
  /// Take this on entering a loop or function, for `resume`.
  std::size_t parked() const { return parked_.size(); }
  /// Marks the place where `flow` leads: the arms from `first_parked` on that were on their way
  /// here run again.
  void resume(Flow flow, std::size_t first_parked);
  /// Runs `action` and undoes all that it did, except its output and its status.
  void isolate(const Action& action);

 private:
  State fork();
  void merge(State other, Doubt doubt);
  void merge_functions(State& other, Doubt doubt);

  Context& context_;
  State& state_;
  Clues& clues_;
  std::vector<std::pair<State, Doubt>> parked_;
};

}  // namespace memest::shell
