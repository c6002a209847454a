memest_part: 1
description: What a model's own eager attention keeps beyond the usual tensors
properties:
  wide_keys: {default: false, help: It multiplies queries and keys in fp32}
  masked_scores: {default: false, help: A step between the mask and the softmax keeps the scores}
  scaled_output: {default: false, help: It scales each head's output}
let:
  rows: has_autograd * attention.eager * tokens * heads / tp
operations:
  - kernel: eager attention's own steps
    saved:
      queries and keys, widened to fp32: wide_keys * 2 * rows * head_dim * (4 - compute_bytes)
      masked scores: masked_scores * rows * seq * compute_bytes
      attention output before its scale: scaled_output * rows * head_dim * compute_bytes
