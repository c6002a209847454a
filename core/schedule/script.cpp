#include "schedule/script.hpp"

#include <algorithm>
#include <span>

namespace memest {
namespace {

enum Counted : std::uint8_t { forwards, started, ended };

}  // namespace

Outline outline_of(const Actions& actions) {
  Outline outline;
  outline.reserve(actions.size());
  for (const Action action : actions) outline.push_back({action});
  return outline;
}

void Script::add(Counts& counts, Pass pass, Count times) {
  if (pass == Pass::forward) counts[forwards] += times;
  if (pass == Pass::backward || pass == Pass::backward_input) counts[started] += times;
  if (releases(pass)) counts[ended] += times;
}

bool Script::run(Action action) {
  Chunk& chunk = chunks_[action.chunk];
  const bool is_forward = action.pass == Pass::forward;
  if (has_stopped_) return false;
  if (action.pass != Pass::backward_weight && chunk.done[is_forward ? forwards : started] == limit_)
    return false;
  const bool makes_gradients = releases(action.pass) && chunk.done[ended] == 0;
  if (makes_gradients) ++surprises_;
  if (is_forward || makes_gradients) last_growth_ = actions_;
  if (!is_forward) chunk.last_backward = actions_;
  add(chunk.done, action.pass, 1);
  outline_.push_back({action});
  ++actions_;
  return true;
}

void Script::backward_input(int chunk) {
  if (!run({Pass::backward_input, chunk})) return;
  waiting_.push_back(chunk);
  ++surprises_;
}

void Script::oldest_weight_pass() {
  if (waiting_.empty()) return;
  run({Pass::backward_weight, waiting_.front()});
  waiting_.pop_front();
  ++surprises_;
}

/// Skips up to `most` turns like the one since `start`, and says how many. One more such turn must
/// follow them, within the window and the micro-batches.
Count Script::skip_turns(const Mark& start, Count most) {
  const Count length = actions_ - start.actions;
  if (length == 0) return most;
  most = std::min(most, (window_ - start.actions % window_) / length - 2);
  const std::span<const Step> turn = std::span(outline_).subspan(start.steps);
  for (const Step& step : turn)
    add(chunks_[step.action.chunk].in_turn, step.action.pass, step.times());
  for (const Step& step : turn) {
    Chunk& chunk = chunks_[step.action.chunk];
    for (const Counted counted : {forwards, started}) {
      if (chunk.in_turn[counted] > 0)
        most = std::min(most, (limit_ - chunk.done[counted]) / chunk.in_turn[counted] - 1);
    }
    chunk.in_turn = {};
  }
  if (most <= 0) return 0;
  for (std::size_t index = start.steps, end = outline_.size(); index < end; ++index) {
    const Step step{outline_[index].action, static_cast<int>(most * outline_[index].times())};
    add(chunks_[step.action.chunk].done, step.action.pass, step.skipped);
    outline_.push_back(step);
  }
  actions_ += most * length;
  return most;
}

/// Once nothing more is allocated, a chunk's next backward is higher than all its later ones.
void Script::stop_if_only_falling() {
  if (window_ != kWholeStep) return;
  has_stopped_ = std::ranges::all_of(chunks_, [&](const Chunk& chunk) {
    return chunk.done[ended] == limit_ ||
           (chunk.done[forwards] == limit_ && chunk.done[ended] > 0 &&
            chunk.last_backward > last_growth_);
  });
}

Outline Script::finish() {
  repeat(std::ssize(waiting_), [&] { oldest_weight_pass(); });
  return std::move(outline_);
}

}  // namespace memest
