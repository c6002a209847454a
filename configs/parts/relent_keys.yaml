memest_part: 1
description: >-
  A layer that lends its keys and values lends them anew when it is recomputed, and those keep the
  tensors that made them
operations:
  - {kernel: lending, saved: {keys and values that are lent anew: 0}}
unmodelled:
  has_autograd * recompute.full: what a recomputed layer's lent keys and values keep alive (adds memory)
