#pragma once

#include "readers/section.hpp"

// What the MindFormers and HyperParallel readers share.

namespace memest {

/// States precision and the widths that go with it. Adam's moments are always fp32.
void read_dtypes(const Section& section, const Entry& weights, const Entry& compute);

/// The parallel optimizer shards weights and state, and gradients only on request.
void read_parallel_optimizer(const Section& section, const Entry& enabled, bool by_default,
                             const Entry& shard_size, const Entry& shards_gradients);

/// Operations that the first `counts` layers of each chunk recompute.
struct SelectiveRule {
  Bits ops;
  Value counts;
  Entry from;
};

/// States full and selective recompute. Both count from a chunk's first layer, and full wins.
/// The pipeline and the placement must be stated already.
void state_recompute(Spec& spec, const Entry& full, const std::vector<SelectiveRule>& rules);

}  // namespace memest
