#pragma once

#include "estimate/model.hpp"

namespace memest {

/// What a device needs beyond its live tensors.
struct Overhead {
  Spread pool_factor;   ///< The allocator's pool over the peak, with expert imbalance.
  Spread outside_pool;  ///< Bytes of the context and the communicators.

  double reserved(double peak, std::size_t bound) const {
    return std::ceil(peak * pool_factor[bound]);
  }
  Spread required(double peak) const {
    return {reserved(peak, 0) + outside_pool[0], reserved(peak, 1) + outside_pool[1],
            reserved(peak, 2) + outside_pool[2]};
  }
};

Overhead overhead_of(const Model& model, const Job& job);

}  // namespace memest
