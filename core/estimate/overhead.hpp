#pragma once

#include "estimate/model.hpp"

namespace memest {

/// What a device needs beyond its live tensors.
struct Overhead {
  Spread pool_factor;   ///< The allocator's pool over the peak, with expert imbalance.
  Spread outside_pool;  ///< Bytes of the context and the communicators.

  Spread reserved(double peak) const {
    return Spread::of([&](double factor) { return std::ceil(peak * factor); }, pool_factor);
  }
  Spread required(double peak) const {
    return Spread::of(std::plus(), reserved(peak), outside_pool);
  }
};

Overhead overhead_of(const Model& model, const Job& job);

}  // namespace memest
