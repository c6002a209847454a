#pragma once

#include "plan/search.hpp"

namespace memest {

/// Counts above this are not tried.
constexpr Count kMostDevicesTried = 65536;

struct Fewest {
  std::optional<Plan> plan;  ///< The fastest on the fewest devices, and not tight if that can be.
  Count devices = 0;
  Count in_whole_nodes = 0;  ///< The fewest that fit and fill their nodes; 0 if it is not known.
};

/// Tries each count of devices, with every strategy that `options` allow. A global batch that the
/// input states is kept, and otherwise each data-parallel rank's batch.
Fewest find_fewest_devices(const Engine& base, SearchOptions options);

}  // namespace memest
