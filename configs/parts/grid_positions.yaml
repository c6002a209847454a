memest_part: 1
description: Rotary positions in time, height and width (M-RoPE), which differ from sequence to sequence
let:
  further_tokens: tokens - tokens / micro_batch
  rotated: head_dim * rotary_fraction // 1
operations:
  - kernel: rotary angles
    if: has_autograd
    saved: {rotary cosines and sines of the further sequences: 2 * further_tokens * rotated * stream_bytes}
