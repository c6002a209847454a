#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"

namespace memest {

/// A split backward runs as `backward_input` and, later, `backward_weight`, which releases the
/// micro-batch.
enum class Pass : std::uint8_t { forward, backward, backward_input, backward_weight };

/// One pass of a chunk. Each chunk takes its micro-batches in order.
struct Action {
  Pass pass;
  int chunk;
};
using Actions = std::vector<Action>;

/// Everything that decides the order of a built-in schedule's actions.
struct ScheduleShape {
  enum class Order : std::uint8_t { gpipe, one_f_one_b, zero_bubble, zero_bubble_v, dualpipe_v };
  Order order = Order::one_f_one_b;
  int stages = 1;
  int chunks = 1;
  int micro_batches = 1;
  int group = 1;         ///< Micro-batches that pass one chunk before the next.
  int pieces = 1;        ///< Per sequence.
  int warmup_slope = 1;  ///< Warm-up forwards for each later stage.
  int extra_warmup = 0;

  auto operator<=>(const ScheduleShape&) const = default;
};

std::vector<std::string> schedule_names();

/// The shape of a job's schedule, unless a plugin supplies it. With `even_rounds`, interleaving
/// cuts the micro-batches into rounds of equal size, as PyTorch does; else into groups of pp.
std::optional<ScheduleShape> shape_of(const Job& job, bool even_rounds);

/// The same schedule with whole periods of its steady state left out.
ScheduleShape shortened(ScheduleShape shape);

Actions actions_of(const ScheduleShape& shape, int stage);

/// The count for one chunk by MemEst's closed forms.
int closed_form_in_flight(const Job& job, int stage, int chunk);

}  // namespace memest
