memest_part: 1
description: A learned factor for each channel of a branch's output
operations:
  - {weights: channel factors, outputs: hidden}
  - kernel: scaling
    flops: hidden
    saved: {output before its scaling: trains_weights * stream_tokens * hidden * compute_bytes}
