#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace memest {

class Job;

/// A split backward runs as `backward_input` and, later, `backward_weight`, which releases the
/// micro-batch.
enum class Pass : std::uint8_t { forward, backward, backward_input, backward_weight };

/// One pass of a chunk. Each chunk takes its micro-batches in order.
struct Action {
  Pass pass;
  int chunk;
};
using Actions = std::vector<Action>;

/// A pipeline schedule.
struct Schedule {
  enum class Order : std::uint8_t { gpipe, one_f_one_b, zero_bubble, zero_bubble_v, dualpipe_v };

  /// The second of two chunks runs from the last stage back to the first.
  bool turns_back = false;
  bool splits_sequence = false;
  int least_batches_per_stage = 0;

  // A built-in schedule is one of a few orders.
  Order order = Order::one_f_one_b;
  bool has_short_warmup = false;
  /// The part of 1F1B's bubble that is left, with three passes of equal length.
  double bubble = 1;

  // A plugin's lists each stage's actions.
  std::function<Actions(const Job&, int stage)> actions = {};
  std::string plugin_path = {};
};

}  // namespace memest
