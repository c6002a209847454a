#pragma once

#include <array>
#include <deque>
#include <limits>
#include <vector>

#include "job/job.hpp"

namespace memest {

/// One action, or several equal ones that are only counted.
struct Step {
  Action action;
  int skipped = 0;  ///< How many it stands for, none of which can be the highest; else 0.

  int times() const { return std::max(skipped, 1); }
};

/// A stage's actions, with those skipped that cannot hold the most bytes whatever the sizes.
using Outline = std::vector<Step>;

/// Skips nothing.
Outline outline_of(const Actions& actions);

constexpr bool releases(Pass pass) {
  return pass == Pass::backward || pass == Pass::backward_weight;
}

/// A window that holds all of a stage's actions.
constexpr Count kWholeStep = std::numeric_limits<Count>::max();

/// Writes one stage's outline, and leaves out any action that has no micro-batch to work on.
class Script {
 public:
  /// The highest of each `window` actions in a row is kept. With `kWholeStep`, the outline may stop
  /// once memory can only fall.
  Script(int chunks, int passes_per_chunk, Count window)
      : limit_(passes_per_chunk), window_(window), chunks_(chunks) {}

  /// Returns whether there was a micro-batch for it.
  bool run(Action action);
  void forward(int chunk) { run({Pass::forward, chunk}); }
  void backward(int chunk) { run({Pass::backward, chunk}); }
  /// Its weight pass waits for `oldest_weight_pass`, or for the end.
  void backward_input(int chunk);
  void oldest_weight_pass();

  /// `turn` must ask for the same actions each time. The bytes then change by the same amount from
  /// one turn to the next, so only the first and the last of such turns can be the highest.
  template <class Turn>
  void repeat(Count times, Turn turn) {
    for (Count left = times; left > 0 && !has_stopped_;) {
      const Mark start{outline_.size(), actions_, surprises_};
      turn();
      --left;
      if (surprises_ != start.surprises) {
        stop_if_only_falling();
      } else if (left > 1) {
        left -= skip_turns(start, left - 1);
      }
    }
  }

  Outline finish();

 private:
  /// Forwards, backwards that have started, and backwards that have ended.
  using Counts = std::array<Count, 3>;
  struct Chunk {
    Counts done{};
    Counts in_turn{};
    Count last_backward = -1;
  };
  struct Mark {
    std::size_t steps;
    Count actions;
    Count surprises;
  };

  static void add(Counts& counts, Pass pass, Count times);
  Count skip_turns(const Mark& start, Count most);
  void stop_if_only_falling();

  int limit_;
  Count window_;
  std::vector<Chunk> chunks_;
  std::deque<int> waiting_;
  Outline outline_;
  Count actions_ = 0;
  Count last_growth_ = 0;  // the last action that left more bytes than it found
  Count surprises_ = 0;    // actions that the next turn need not repeat with the same effect
  bool has_stopped_ = false;
};

}  // namespace memest
