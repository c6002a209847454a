memest_part: 1
description: Scores pooled blocks of keys for Qwen's sparse attention; no gradient reaches it
properties:
  heads: {default: 4, help: Heads of its queries; all share one key}
  head_size: {default: 128, help: Size of a head}
  block: {default: 4, help: Keys that are pooled into one}
operations:
  - {linear: indexer projection, inputs: hidden, outputs: (heads + 1) * head_size, detached: true, input_is_kept: true}
  - {weights: indexer's query norm, outputs: head_size, detached: true}
  - {weights: indexer's key norm, outputs: head_size, detached: true}
  - kernel: choice of blocks
    flops: heads * head_size * seq / block
    forward:
      indexer's queries and keys: tokens * (heads + 1) * head_size * compute_bytes
      # transformers scores one query at a time.
      scores of the blocks: (1 - has_autograd) * tokens * heads * seq / block * 4
      masks of the chosen keys: has_autograd * 2 * tokens * seq
