#pragma once

#include <algorithm>

#include "pricing/block.hpp"

namespace memest {

/// Bytes that one device sends in a forward pass.
struct Traffic {
  double tp = 0;  ///< The whole tensors that sequence parallelism scatters.
  double cp = 0;
  double ep = 0;  ///< The rows of one dispatch.
};

/// The sizes of what comes and goes in a block or a stage, from which an allocator's slack follows.
struct Churn {
  double largest_tensor = 0;
  double state_buffers = 0;  ///< The gathered weights and unreduced gradients of one block.
  double update = 0;  ///< The update's temporaries, as far as the passes leave blocks behind.
  Traffic traffic;

  void add(const Churn& block, int count) {
    largest_tensor = std::max(largest_tensor, block.largest_tensor);
    state_buffers = std::max(state_buffers, block.state_buffers);
    traffic.tp += count * block.traffic.tp;
    traffic.cp += count * block.traffic.cp;
    traffic.ep += count * block.traffic.ep;
  }
};

Churn churn_of(const Block& block, const Job& job);

}  // namespace memest
