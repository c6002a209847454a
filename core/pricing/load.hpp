#pragma once

#include "pricing/block.hpp"

namespace memest {

/// Matrix multiplications, in forward and on one device.
struct Matmuls {
  double flops = 0;
  double bytes = 0;  ///< Of their operands and results. They weigh most in a small or thin one.
};

/// What a block's operations come to, in forward and on one device.
struct Load {
  Matmuls dense;
  Matmuls experts;
  double kernel_flops = 0;  ///< Of attention, and of scans and the like.
  double saved_bytes = 0;   ///< Kept, offloaded or dropped: each is written and read back.
  double offloaded_bytes = 0;
  int gathers = 0;      ///< Over tp.
  double launches = 0;  ///< Operations that the host issues one by one.

  // What a selective layer does again in backward.
  Matmuls rerun;
  double rerun_kernel_flops = 0;
  double rebuilt_bytes = 0;
  bool reruns_experts = false;
};

/// Leaves out all that `doubts` names.
Load load_of(const Block& block, const Job& job, Bits doubts);

}  // namespace memest
