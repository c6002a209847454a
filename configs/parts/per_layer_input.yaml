memest_part: 1
description: Adds this layer's share of per_layer_table to the stream, through a gate
properties:
  width: {default: 256, help: Values for each token}
operations:
  - {linear: per-layer gate, inputs: hidden, outputs: width, lora_target: all_linear}
  - activation: per-layer gate's activation
    inputs: width
    saved: {activated per-layer gate: trains_weights * tokens * width * compute_bytes}
  - kernel: gating
    flops: width
    backward:
      # A slice's gradient is as large as the whole.
      gradient of all per-layer inputs, and this layer's term of it: >-
        2 * has_autograd * trains_weights * tokens * layers * width * stream_bytes
  - {linear: per-layer projection, inputs: width, outputs: hidden}
