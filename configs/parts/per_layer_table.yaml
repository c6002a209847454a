memest_part: 1
description: A second embedding, which gives each layer an input of its own
properties:
  rows: {default: vocab, help: Tokens in its table}
  width: {default: 256, help: Values for each token and layer}
operations:
  - {table: per-layer table, inputs: rows, outputs: layers * width}
  - linear: projection to the per-layer inputs
    inputs: hidden
    outputs: layers * width
    reads: input
    input_is_kept: recompute.full * (residual_streams == 1)  # as the first layer's checkpoint
  - norm: norm of the per-layer inputs
    inputs: width
    outputs: layers * width
    saved: {per-layer inputs: tokens * layers * width * stream_bytes}
unmodelled:
  pp > 1: the per-layer inputs that later pipeline stages receive (adds memory)
