memest_part: 1
description: >-
  A layer that lends its keys and values lends them anew when it is recomputed, and those keep the
  tensors that made them
properties:
  norms: {default: 1, help: Norms of the stream between the layer's input and its keys}
let:
  reruns: has_autograd * recompute.full
  normed: stream_tokens * hidden
  keys: tokens * kv_heads / tp * head_dim
operations:
  - kernel: lending
    lingering:
      keys and values that are lent anew: reruns * 2 * keys * compute_bytes
      what the lent keys' and values' norms keep, fp32: reruns * (2 + trains_weights) * keys * 4
      what the norms before the lent keys keep, fp32: reruns * norms * (1 + trains_weights) * normed * 4
      inputs of the matrices before the lent keys: reruns * norms * normed * compute_bytes
      streams before the lent keys: reruns * (residual_streams > 1) * residual_streams * normed * stream_bytes
