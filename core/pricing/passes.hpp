#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "pricing/block.hpp"

// Walks a block's terms as its forward or backward pass allocates and frees them. A Meter has
// `take(term)` and `give(term)`: one only adds up, another keeps names, and both see the same walk.

namespace memest {

/// What a pass leaves allocated, and the most that it holds above where it started.
struct Profile {
  double net = 0;
  double peak = 0;

  void take(const Term& term) {
    net += term.size;
    peak = std::max(peak, net);
  }
  void give(const Term& term) { net -= term.size; }

  /// Appends `times` passes in a row.
  void append(const Profile& next, int times) {
    peak = std::max(peak, net + next.peak + std::max(0.0, next.net) * (times - 1));
    net += next.net * times;
  }
};

inline bool is_rebuilt(const Term& term) { return term.dropped && !term.offloaded; }

template <class Meter>
void take_all(std::span<const Term> terms, Life life, Meter& meter) {
  for (const Term& term : terms) {
    if (term.life == life) meter.take(term);
  }
}

template <class Meter>
void give_all(std::span<const Term> terms, Life life, Meter& meter) {
  for (const Term& term : terms) {
    if (term.life == life) meter.give(term);
  }
}

/// With `rebuilding`, this is the forward that backward runs again: it keeps what was dropped.
template <class Meter>
void run_forward(std::span<const Term> terms, bool rebuilding, Meter& meter) {
  for (std::size_t index = 0; index < terms.size(); ++index) {
    const Term& term = terms[index];
    if (term.life == Life::saved) {
      meter.take(term);
      if (is_rebuilt(term) && !rebuilding) meter.give(term);
    } else if (term.life == Life::until_forward_end) {
      if (!rebuilding) meter.take(term);
    } else if (term.life == Life::forward_temp) {
      std::size_t end = index + 1;
      while (end < terms.size() && terms[end].joins) ++end;
      take_all(terms.subspan(index, end - index), Life::forward_temp, meter);
      give_all(terms.subspan(index, end - index), Life::forward_temp, meter);
      index = end - 1;
    }
  }
}

template <class Meter>
void walk_forward(std::span<const Term> terms, Meter& meter) {
  take_all(terms, Life::forward_buffer, meter);
  run_forward(terms, false, meter);
  for (const Term& term : terms) {
    if (term.life == Life::forward_buffer || term.offloaded) meter.give(term);
  }
}

/// Where the run of dropped tensors that ends at `end` starts; `end` if there is none. A run
/// includes the temporaries that follow its last tensor, since those operations use it.
inline std::size_t dropped_run_start(std::span<const Term> terms, std::size_t end) {
  std::size_t start = end;
  for (std::size_t index = end; index > 0; --index) {
    const Term& term = terms[index - 1];
    if (term.life != Life::saved) continue;
    if (!is_rebuilt(term)) break;
    start = index - 1;
  }
  return start;
}

template <class Meter>
void take_gradients(std::span<const Term> terms, Meter& meter) {
  for (const Term& term : terms) {
    if (term.life == Life::gradient && !term.comes_last) meter.take(term);
  }
}

template <class Meter>
void run_backward_operation(std::span<const Term> operation, bool is_first, Meter& meter) {
  for (const Term& term : operation) {
    if (is_made_in_backward(term.life) && !term.comes_last) meter.take(term);
  }
  for (const Term& term : operation) {
    if (term.life == Life::backward_temp || (term.life == Life::new_gradient && !is_first)) {
      meter.give(term);
    }
  }
}

template <class Meter>
void give_at_end(std::span<const Term> terms, bool is_first, Meter& meter) {
  for (const Term& term : terms) {
    if (term.life == Life::backward_buffer || term.life == Life::until_block_end ||
        (term.life == Life::new_gradient && is_first)) {
      meter.give(term);
    }
  }
}

template <class Meter>
void take_last(std::span<const Term> terms, Meter& meter) {
  for (const Term& term : terms) {
    if (term.life == Life::until_chunk_end && term.comes_last) meter.take(term);
  }
}

/// `is_first`: the block has no gradients yet, so this pass leaves them allocated.
template <class Meter>
void walk_backward(std::span<const Term> terms, bool is_first, Meter& meter) {
  Bits lives = 0;
  bool rebuilds = false;
  for (const Term& term : terms) {
    lives |= 1U << index_of(term.life);
    rebuilds |= is_rebuilt(term);
    if (term.offloaded) meter.take(term);
  }
  const auto has = [&](Life life) { return (lives >> index_of(life) & 1U) != 0; };
  const bool places_gradients = has(Life::new_gradient) || has(Life::until_block_end);
  if (has(Life::backward_buffer)) take_all(terms, Life::backward_buffer, meter);
  if (is_first && !places_gradients) take_gradients(terms, meter);
  bool at_run_end = true;
  for (std::size_t end = terms.size(); end > 0;) {
    if (rebuilds && std::exchange(at_run_end, false)) {
      const std::size_t start = dropped_run_start(terms, end);
      if (start < end) run_forward(terms.subspan(start, end - start), true, meter);
    }
    std::size_t start = end - 1;
    while (start > 0 && terms[start].joins) --start;
    const std::span<const Term> operation = terms.subspan(start, end - start);
    end = start;
    if (operation.front().life == Life::saved) {
      meter.give(operation.front());
      at_run_end = !is_rebuilt(operation.front());
      continue;
    }
    run_backward_operation(operation, is_first, meter);
  }
  if (places_gradients || has(Life::backward_buffer)) give_at_end(terms, is_first, meter);
  if (has(Life::until_chunk_end)) take_last(terms, meter);
  if (is_first && places_gradients) take_gradients(terms, meter);
}

/// Builds a new layer's kept tensors while an old layer's backward reports to it: those of
/// attention at once, and the MLP's when that backward has freed its own and reaches attention.
template <class Meter>
class OverlappedForward {
 public:
  OverlappedForward(std::span<const Term> terms, Meter& meter) : terms_(terms), meter_(meter) {
    for_kept([&](const Term& term) {
      if (term.category != Category::ffn) meter_.take(term);
    });
  }

  void take(const Term& term) {
    // What comes back from the host arrives before the backward starts.
    if (!term.offloaded) follow(term);
    meter_.take(term);
  }
  void give(const Term& term) {
    follow(term);
    meter_.give(term);
  }
  /// Gives back all that it built.
  void undo() {
    for_kept([&](const Term& term) {
      if (has_mlp_ || term.category != Category::ffn) meter_.give(term);
    });
  }

 private:
  template <class Visit>
  void for_kept(Visit visit) const {
    for (const Term& term : terms_) {
      if (term.life == Life::saved && !is_rebuilt(term)) visit(term);
    }
  }
  void follow(const Term& old) {
    if (old.category != Category::attention || std::exchange(has_mlp_, true)) return;
    for_kept([&](const Term& term) {
      if (term.category == Category::ffn) meter_.take(term);
    });
  }

  std::span<const Term> terms_;
  Meter& meter_;
  bool has_mlp_ = false;
};

/// One block's forward, overlapped with another's backward for an earlier micro-batch.
template <class Meter>
void walk_overlapped(std::span<const Term> forward, std::span<const Term> backward, bool is_first,
                     Meter& meter) {
  OverlappedForward<Meter> beside(forward, meter);
  walk_backward(backward, is_first, beside);
  // The plain forward leaves the same tensors, and shows its temporaries too.
  beside.undo();
  walk_forward(forward, meter);
}

}  // namespace memest
