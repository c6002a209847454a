#include "estimate/legs.hpp"

namespace memest {
namespace {

bool runs_a_layer(const Leg& leg) { return leg.forward.run->block->key.role == Role::layer; }

/// The backward of a forward leg, less the `done` steps that it has made.
Leg::Side reversed(const Leg& leg, int done) {
  return {leg.forward.run, leg.forward.in_transit, leg.forward.layer + leg.count - 1 - done};
}

}  // namespace

std::span<const Leg> LegPlanner::forward(std::span<const PlacedRun> runs) {
  forward_.clear();
  const PricedBlock* in_transit = nullptr;
  for (const PlacedRun& run : runs) {
    Leg leg{.forward = {&run, in_transit, run.position[index_of(Where::layer)]},
            .count = run.count};
    if (run.block->key.role == Role::layer)
      in_transit = run.block->offloaded > 0 ? run.block : nullptr;
    if (in_transit != leg.forward.in_transit && run.count > 1) {
      forward_.push_back({.forward = leg.forward, .count = 1});
      leg = {.forward = {&run, in_transit, leg.forward.layer + 1}, .count = run.count - 1};
    }
    forward_.push_back(leg);
  }
  return forward_;
}

void LegPlanner::add_backward(std::span<const Leg> forward) {
  for (auto leg = forward.rbegin(); leg != forward.rend(); ++leg)
    backward_.push_back({.backward = reversed(*leg, 0), .count = leg->count});
}

/// The first block's forward goes with the last one's backward, and so on.
void LegPlanner::add_overlapped(std::span<const Leg> forward) {
  auto old = forward.rbegin();
  int freed = 0;
  for (const Leg& leg : forward) {
    for (int built = 0; built < leg.count;) {
      const int count = std::min(leg.count - built, old->count - freed);
      backward_.push_back({leg.forward, reversed(*old, freed), count});
      backward_.back().forward.layer += built;
      built += count;
      freed += count;
      if (freed < old->count) continue;
      ++old;
      freed = 0;
    }
  }
}

std::span<const Leg> LegPlanner::backward(std::span<const PlacedRun> runs, bool overlaps) {
  const std::span<const Leg> legs = forward(runs);
  backward_.clear();
  const auto first = overlaps ? std::ranges::find_if(legs, runs_a_layer) : legs.end();
  if (first == legs.end()) {
    add_backward(legs);
    return backward_;
  }
  const auto last = std::find_if(legs.rbegin(), legs.rend(), runs_a_layer).base();
  // Megatron's order: the old loss goes before the new one comes, and the old embedding goes last.
  backward_.assign(legs.begin(), first);
  add_backward({last, legs.end()});
  add_overlapped({first, last});
  backward_.insert(backward_.end(), last, legs.end());
  add_backward({legs.begin(), first});
  return backward_;
}

Profile LegPlanner::profile_of(const Leg& leg, bool is_first) {
  Profile profile;
  if (leg.backward.run == nullptr) {
    profile = leg.forward.run->block->forward;
  } else if (const PricedBlock* old = leg.backward.run->block; leg.forward.run == nullptr) {
    profile = is_first ? old->first_backward : old->backward;
  } else {
    const Block* next = leg.forward.run->block;
    const auto [known, is_new] = overlapped_.try_emplace({next, old, is_first});
    if (is_new) walk_overlapped(next->terms, old->terms, is_first, known->second);
    profile = known->second;
  }
  for (const PricedBlock* block : {leg.forward.in_transit, leg.backward.in_transit})
    profile.peak += block != nullptr ? block->offloaded : 0;
  return profile;
}

void LegPlanner::find_peaks(std::span<const PlacedRun> runs, bool overlaps, ChunkBytes& bytes) {
  const auto peak_of = [&](std::span<const Leg> legs, bool is_first) {
    Profile profile;
    for (const Leg& leg : legs) profile.append(profile_of(leg, is_first), leg.count);
    return profile.peak;
  };
  backward(runs, overlaps);
  bytes.forward_peak = peak_of(forward_, false);
  bytes.first_backward_peak = peak_of(backward_, true);
  bytes.backward_peak = peak_of(backward_, false);
}

}  // namespace memest
