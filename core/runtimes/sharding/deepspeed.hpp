#pragma once

#include "pricing/call.hpp"

// DeepSpeed's ZeRO, stages 1 to 3, beyond the weights and optimizer state that every runtime
// shards alike.

namespace memest {

/// A block's `grads` slot.
void zero_gradients(Call& c);
/// A block's `comm.dp` slot.
void zero_block_buffers(Call& c);
/// `rank.buckets`.
void zero_stage_buffers(Call& c);
/// `rank.optimizer_step`.
void zero_optimizer_step(Call& c);

}  // namespace memest
