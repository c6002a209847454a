memest_part: 1
description: >-
  DeepSeek-V4's attention: all heads share one key, which is the value too, and see the
  sliding_window and compressed keys of all earlier tokens
properties:
  tokens_per_key: {default: 0, help: Tokens in a compressed key; 0 for the window alone}
  overlaps: {default: false, help: A compressed key also draws on the tokens of the one before it}
  chosen_keys: {default: 0, help: Compressed keys that an indexer picks for each query; 0 for all}
  groups: {default: 8, help: "Groups of heads, each with its own first output projection"}
  group_width: {default: 1024, help: Outputs of that projection}
let:
  compresses: tokens_per_key > 0
  compressed: compresses * (seq // max(tokens_per_key, 1))
  shares: (1 + overlaps) * head_dim
  pooled: micro_batch * compressed * tokens_per_key * shares / cp
  keys: seq + compressed
  # A fused kernel skips what the window, the causal mask and the indexer hide.
  seen: >-
    attention.eager * keys + (1 - attention.eager) * (min(sliding_window, seq / 2) +
    min(compressed / 2, chosen_keys + (chosen_keys == 0) * compressed))
  rows: tokens * heads / tp
  queries: rows * head_dim * compute_bytes
  wide_queries: has_autograd * rows * head_dim * 4
  angles: has_autograd * 2 * (head_dim * rotary_fraction // 1) * stream_bytes
  scores: attention.eager * rows * (keys + 1)
  # Folding batch and heads into one dimension copies, but for a single sequence.
  key_copies: 1 + has_autograd * attention.eager * (micro_batch > 1) * (2 * heads / tp - 1)
operations:
  - {linear: query down projection, inputs: hidden, outputs: q_lora_rank, lora_target: q_proj}
  - {norm: query latent norm, inputs: q_lora_rank}
  - {linear: query projection, inputs: q_lora_rank, outputs: heads * head_dim, cut: outputs, lora_target: q_proj}
  - kernel: query norm
    saved: {queries in fp32: wide_queries * (compute_bytes != 4), norm statistics: rows * 4}
    backward: {steps of the norm's gradient: 4 * wide_queries, gradient of the queries: queries}
  - kernel: scaling and rotation of the queries
    saved:
      queries before their norm: queries
      norm statistics, cast: has_autograd * rows * compute_bytes
      cosines and sines of queries, keys and output: 3 * angles * tokens / micro_batch
  - {linear: key projection, reads: input, inputs: hidden, outputs: head_dim, lora_target: k_proj}
  - {norm: key norm, inputs: head_dim}
  - {linear: compressor's key projection, if: compresses, reads: input, inputs: hidden, outputs: shares}
  - {linear: compressor's gate projection, if: compresses, reads: input, inputs: hidden, outputs: shares, lora_target: gate_proj}
  - {weights: bias of each place in a compressed key, if: compresses, outputs: tokens_per_key * shares}
  - {weights: norm of the compressed keys, if: compresses, outputs: head_dim}
  - kernel: compression
    if: compressed > 0
    flops: 4 * shares
    saved:
      each token's share of a compressed key: (overlaps * pooled + (1 - overlaps) * tokens * shares) * compute_bytes
      weights of the shares: pooled * (4 + has_autograd * compute_bytes)
      compressed keys before their norm: micro_batch * compressed / cp * (head_dim * (4 + compute_bytes) + 4)
      cosines and sines of the compressed keys: micro_batch * compressed * angles
    backward: {gradients of the shares and their weights: pooled * (compute_bytes + 2 * 4)}
  - {weights: attention sinks, outputs: heads, cut: outputs}
  - kernel: attention's inputs
    saved:
      queries: queries
      keys and values: key_copies * micro_batch * keys * head_dim * compute_bytes
    backward:
      gradient of the scores: scores * compute_bytes
      gradients of queries and keys: queries + (1 + attention.eager * heads / tp) * micro_batch * keys * head_dim * compute_bytes
  - kernel: attention
    cut: outputs
    flops: 4 * heads * head_dim * seen
    recompute: core_attn
    saved:
      each row's maximum or log-sum-exp: rows * (4 + 4 * attention.eager)
      attention probabilities: scores * stream_bytes
      probabilities, cast or dropped: scores * compute_bytes * max(stream_bytes > compute_bytes, attention_dropout > 0)
      attention dropout mask: scores * mask_bytes * (attention_dropout > 0)
      attention output before its rotation: (1 - attention.eager) * queries
    forward: {scores before and after their shift: 2 * scores * stream_bytes}
    backward:
      gradients of the probabilities and the scores: 2 * scores * stream_bytes
      gradient of the attention output or the values: queries
  # Each group's matrix reads only its own heads, so together they are as large as this one.
  - {linear: grouped output projection, inputs: heads * head_dim, outputs: group_width, cut: inputs}
  - {linear: attention output projection, inputs: groups * group_width, outputs: hidden, cut: inputs, lora_target: o_proj}
