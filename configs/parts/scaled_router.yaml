memest_part: 1
description: A norm and a scale on the input of the router that follows it, and a scale for each expert
operations:
  - norm: router's norm
    type: rms_plain
    inputs: hidden
    saved: {router input before its scale: trains_weights * stream_tokens * hidden * stream_bytes}
  - {weights: scale of the router's input, outputs: hidden}
  - weights: scale of each expert
    outputs: experts
    saved: {chosen experts' scales: stream_tokens * top_k * stream_bytes}
