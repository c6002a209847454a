#pragma once

#include "estimate/model.hpp"
#include "pricing/churn.hpp"

namespace memest {

/// What a device needs beyond its live tensors.
struct Overhead {
  PoolSlack slack{};
  Spread share_of_peak;                ///< All that grows with the peak alone.
  std::optional<Spread> at_most = {};  ///< With expandable segments: a cap, as a share of the peak.
  Spread imbalance;                    ///< What uneven routing adds to the peak, as a share of it.
  Spread context;
  Spread communicators;

  /// The allocator's pool around these live bytes.
  Spread reserved(double peak, const Churn& churn) const;
  Spread outside_pool() const { return Spread::of(std::plus(), context, communicators); }
};

Overhead overhead_of(const Model& model, const Job& job);

}  // namespace memest
