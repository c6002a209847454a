#pragma once

#include <map>

#include "estimate/module.hpp"
#include "schedule/moments.hpp"

// The order in which one action goes through a chunk's blocks, and what else is on the device then.

namespace memest {

/// `count` equal steps of an action. Each is a block's forward, a block's backward, or both at
/// once.
struct Leg {
  struct Side {
    const PlacedRun* run = nullptr;
    /// The layer before it in the chunk, whose offloaded tensors are on their way to the host in
    /// forward and on their way back in backward.
    const PricedBlock* in_transit = nullptr;
    int layer = 0;  ///< Of the leg's first step.
  };
  Side forward;
  Side backward;
  int count = 0;
};

class LegPlanner {
 public:
  /// Each result holds until the next call.
  std::span<const Leg> forward(std::span<const PlacedRun> runs);
  /// With `overlaps`, the next micro-batch's forward runs beside it, one layer for each layer.
  std::span<const Leg> backward(std::span<const PlacedRun> runs, bool overlaps);

  /// Sets the three peaks of a chunk.
  void find_peaks(std::span<const PlacedRun> runs, bool overlaps, ChunkBytes& bytes);
  /// To be called when blocks are priced anew.
  void forget_blocks() { overlapped_.clear(); }

 private:
  void add_backward(std::span<const Leg> forward);
  void add_overlapped(std::span<const Leg> forward);
  Profile profile_of(const Leg& leg, bool is_first);

  std::vector<Leg> forward_;
  std::vector<Leg> backward_;
  std::map<std::tuple<const Block*, const Block*, bool>, Profile> overlapped_;
};

/// One step of a leg. `is_first` is as for `walk_backward`.
template <class Meter>
void walk_step(const Leg& leg, bool is_first, Meter& meter) {
  const auto for_in_transit = [&](auto visit) {
    for (const PricedBlock* block : {leg.forward.in_transit, leg.backward.in_transit}) {
      if (block == nullptr) continue;
      for (const Term& term : block->terms) {
        if (term.offloaded) visit(term);
      }
    }
  };
  for_in_transit([&](const Term& term) { meter.take(term); });
  if (leg.backward.run == nullptr) {
    walk_forward(leg.forward.run->block->terms, meter);
  } else if (leg.forward.run == nullptr) {
    walk_backward(leg.backward.run->block->terms, is_first, meter);
  } else {
    walk_overlapped(leg.forward.run->block->terms, leg.backward.run->block->terms, is_first, meter);
  }
  for_in_transit([&](const Term& term) { meter.give(term); });
}

}  // namespace memest
