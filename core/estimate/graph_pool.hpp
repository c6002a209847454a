#pragma once

namespace memest {

class Engine;

/// What a stage needs beyond its peak because CUDA graphs have a pool of their own. That pool is as
/// large as the graphed tensors at their peak, and lends nothing to the rest at theirs.
double graph_pool_of(const Engine& engine, int stage);

}  // namespace memest
