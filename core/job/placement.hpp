#pragma once

#include <vector>

#include "job/job.hpp"

namespace memest {

/// The layers of one chunk on one stage.
struct Cell {
  int chunk = 0;
  int stage = 0;
  int layers = 0;  ///< Decoder layers. MTP layers come after them.
  int mtp_layers = 0;
  int full = 0;       ///< How many of the first layers are fully recomputed.
  int selective = 0;  ///< How many of the layers after those are selectively recomputed.

  int first_layer = 0;  ///< In model order, MTP layers counted. Pricing fills it in.

  int size() const { return layers + mtp_layers; }
};

/// Fills `cells` in model order: chunk 0 on each stage, then chunk 1, which under a V schedule
/// runs back from the last stage.
void lay_out_cells(const Job& job, std::vector<Cell>& cells);
/// The same, with the job's layers in them.
Check place_layers(const Job& job, std::vector<Cell>& cells);

/// What is shared out evenly when no placement is stated: the layers, and whatever counts as one.
Count spread_slots(const Job& job);
/// Whether the input says where the layers go.
inline bool has_placement(const Job& job) {
  return job.is_set(Field::offset) || job.is_set(Field::layers_per_chunk);
}

struct RecomputeRange {
  int first;
  int count;
  Recompute mode;
  std::optional<Bits> ops;
};
std::vector<RecomputeRange> parse_ranges(const Job& job);

/// Unsets each stated placement or count that no longer fits, because a later source changed the
/// pipeline or the number of layers.
void void_outdated_placement(Job& job);

/// One member of each cell, as [chunk][stage].
Value to_grid(const Job& job, const std::vector<Cell>& cells, int Cell::*member);

/// A stage's count dealt over its chunks, the earliest taking the remainder.
constexpr int deal(int count, int chunks, int chunk) {
  return count / chunks + (chunk < count % chunks ? 1 : 0);
}

}  // namespace memest
