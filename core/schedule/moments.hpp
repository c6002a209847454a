#pragma once

#include <functional>
#include <span>
#include <vector>

#include "schedule/actions.hpp"

namespace memest {

/// What a stage holds as one action starts.
struct Moment {
  Action action{};
  Count index = 0;  ///< The actions before it.
  int micro_batch = 0;
  std::vector<int> live;            ///< Micro-batches kept, per chunk.
  std::vector<char> has_gradients;  ///< Per chunk: a backward has finished.
};

/// The bytes behind a moment, for one chunk. The peaks are above what was live at the start.
struct ChunkBytes {
  double saved = 0;
  double gradients = 0;
  double forward_peak = 0;
  double first_backward_peak = 0;
  double backward_peak = 0;
};

/// The most bytes alive during a moment's action.
double bytes_at(const Moment& moment, std::span<const ChunkBytes> chunks);

/// Where `in_flight` stops counting.
constexpr int kTooManyInFlight = std::numeric_limits<int>::max();

/// One stage's schedule, reduced to what memory depends on.
struct StageSchedule {
  int in_flight = 0;
  std::vector<int> chunk_in_flight;
  /// The moments that can be the highest for some sizes.
  std::vector<Moment> moments;
  /// Kept in place of the moments where those would not be cheaper.
  Outline outline;
};

StageSchedule reduce(Outline outline, int chunks);
/// Quicker to make than `reduce`, and slower to price.
StageSchedule keep_outline(Outline outline, int chunks);
/// A stage that always holds these counts, as a closed form says.
StageSchedule fixed_in_flight(std::vector<int> counts, bool accumulates);

/// Calls `visit` at each action that is not skipped, with its moment and the most bytes alive in
/// it.
void walk(const Outline& outline, std::span<const ChunkBytes> chunks,
          const std::function<void(const Moment&, double)>& visit);

/// The most bytes alive in any action. Fills `when` if it is not null.
double highest(const StageSchedule& schedule, std::span<const ChunkBytes> chunks, Moment* when);

}  // namespace memest
