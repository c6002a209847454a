#pragma once

#include "logs/log.hpp"

namespace memest {

/// Who held a device's memory when its allocator failed.
struct Occupancy {
  double capacity = 0;
  double requested = 0;
  double room = 0;  ///< What the allocator could still have had.
  double allocated = 0;
  double unallocated = 0;  ///< In its pool, but in pieces that were too small.
  /// This process's memory beside the pool. Where the message lists no processes, all that is
  /// neither free nor in the pool, up to what a process usually has.
  double outside = 0;
  double others = 0;
  bool lists_processes = false;
  bool states_free = false;

  double shortfall() const { return std::max(0.0, requested - room); }
  /// A lower bound on the peak. Nothing where the allocator also counts memory that is unmapped, as
  /// under vLLM's sleep mode.
  std::optional<double> least_peak() const {
    return allocated > capacity ? std::nullopt : std::optional(allocated + requested);
  }
  /// Each says whether the request would have been met without that, and that it is no small share.
  bool is_crowded() const;
  bool is_fragmented() const;
  bool is_full_outside() const;
  /// By the message's own figures the request should have been met, with much to spare.
  bool had_room() const;
};

/// Nothing for a message without the allocator's state.
std::optional<Occupancy> occupancy_of(const Failure& failure);

}  // namespace memest
