memest_part: 1
description: Projects one stream to residual_streams of the same magnitude, or back (AltUp)
properties:
  step: {one_of: spread merge, help: After the embedding or before the final norm}
let:
  one: stream_tokens * hidden * stream_bytes
  further: residual_streams - 1
operations:
  - kernel: magnitude
    saved:
      the last layer's streams: step.merge * residual_streams * one
      magnitudes: 2 * residual_streams * stream_tokens * stream_bytes
  - linear: projection of a stream
    times: further
    inputs: hidden
    outputs: hidden
    input_is_kept: 1
    saved:
      projected stream, and its product with the magnitude: (step.merge + step.spread * trains_weights) * 2 * one
