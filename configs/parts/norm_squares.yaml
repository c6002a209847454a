memest_part: 1
description: The mean squares that norms keep where they take the root with a power
properties:
  rows: {default: 1, help: Rows that the layer's norms see for each token}
operations:
  - kernel: mean squares
    saved: {mean squares of the norms: has_autograd * (1 - fused_norm) * 4 * tokens * rows}
