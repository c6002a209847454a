memest_part: 1
description: Zeroes the gate of the MLP that follows it below a cutoff from each row's deviation
operations:
  - kernel: cutoff
    flops: 5 * ffn
    cut: outputs
    recompute: mlp
    saved:
      gate before its cutoff: tokens * ffn / tp * compute_bytes
      the gate's deviation: tokens * compute_bytes
