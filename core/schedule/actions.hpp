#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schedule/script.hpp"

namespace memest {

/// Everything that decides the order of a built-in schedule's actions.
struct ScheduleShape {
  Schedule::Order order = Schedule::Order::one_f_one_b;
  int stages = 1;
  int chunks = 1;
  int micro_batches = 1;
  int group = 1;         ///< Micro-batches that pass one chunk before the next.
  int pieces = 1;        ///< Per sequence.
  int warmup_slope = 1;  ///< Warm-up forwards for each later stage.

  auto operator<=>(const ScheduleShape&) const = default;
};

void add_builtin_schedules(Registry& registry);

/// The shape of a job's built-in schedule. With `even_rounds`, interleaving
/// cuts the micro-batches into rounds of equal size, as PyTorch does; else into groups of pp.
ScheduleShape shape_of(const Job& job, bool even_rounds);

/// The same schedule with whole periods of its steady state left out.
ScheduleShape shortened(ScheduleShape shape);

/// Keeps the highest of each `window` actions in a row. Its size does not grow with the
/// micro-batches, nor for `kWholeStep` with the stages.
Outline outline_of(const ScheduleShape& shape, int stage, Count window = kWholeStep);

/// How many of the other stages' passes a stage waits for as the pipeline fills and drains: 1 under
/// 1F1B, and less where chunks are smaller or the weights' gradients fill the gaps.
double bubble_share(const Job& job);
/// The same for several micro-batches. It is no more for a single one.
double bubble_share(const Schedule& schedule, Count micro_batches, Count stages, Count chunks);

}  // namespace memest
