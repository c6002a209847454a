#pragma once

#include "readers/shell/launcher.hpp"
#include "readers/shell/state.hpp"

namespace memest::shell {

/// Watches the commands that a script would run, and keeps the last that starts training.
class Trainings {
 public:
  /// Null until a command starts training.
  using Latest = std::shared_ptr<const Training>;

  Trainings(Context& context, const State& state, Clues& clues, const Marker& marker)
      : context_(context), state_(state), clues_(clues), marker_(marker) {}

  /// Looks at a command that is no builtin. `outer` stands before it, as srun before `bash -c`.
  void consider(const Words& outer, Arguments words);
  /// Records an assumption for the user. Repeats, and all past a limit, are dropped.
  void note(std::string text);
  std::size_t count() const { return launches_; }

  /// For an undecided branch: take `latest` before it, `rewind` to that between the arms, and give
  /// both results to `merge` after them.
  Latest latest() const { return training_; }
  Latest rewind(const Latest& before);
  void merge(const Latest& before, const Latest& first, Doubt doubt);

  /// The last training, with the notes. Fails with the likely cause if there is none.
  Training finish();

 private:
  [[noreturn]] void explain_absence();

  Context& context_;
  const State& state_;
  Clues& clues_;
  const Marker& marker_;
  Latest training_;
  std::size_t launches_ = 0;
  std::vector<std::string> notes_;
  std::vector<std::string> other_scripts_;  // those that it runs, in quotes
};

}  // namespace memest::shell
