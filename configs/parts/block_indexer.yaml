memest_part: 1
description: MiniMax's indexer, which picks blocks of keys for each group of heads in the attention after it
properties:
  groups: {default: 4, help: "Groups of heads, each of which makes its own choice"}
  head_size: {default: 128, help: Size of the query that scores keys for a group}
  block_size: {default: 128, help: Keys in a block}
  chosen_blocks: {default: 16, help: Blocks that each group picks for each query}
let:
  blocks: (seq + block_size - 1) // block_size
  queries: tokens * groups * head_size
  mask: has_autograd * (1 - attention.flash) * tokens * heads / tp * seq
  # transformers calls the indexer once attention has made these, and their norms have kept two fp32 copies.
  waiting: has_autograd * tokens * head_dim / tp * ((heads + kv_heads) * (2 * 4 + compute_bytes) + kv_heads * compute_bytes)
operations:
  - {linear: indexer's query projection, inputs: hidden, outputs: groups * head_size, detached: true, input_is_kept: true}
  - {linear: indexer's key projection, inputs: hidden, outputs: head_size, detached: true, input_is_kept: true}
  - {weights: norm of the indexer's queries or keys, times: 2, outputs: head_size, detached: true}
  - kernel: index scores
    detached: true
    flops: 2 * groups * head_size * seq / (2 - has_autograd)
    forward:
      attention's queries, keys and values: waiting
      indexer's queries: queries * (compute_bytes + has_autograd * 3 * 4)
      index scores, before and after their mask: has_autograd * 2 * tokens * groups * seq * 4
      scores of the blocks: tokens * groups * blocks * 4
  - kernel: choice of blocks
    detached: true
    saved:
      chosen blocks: (mask == 0) * tokens * groups * min(chosen_blocks, blocks) * 4
      # Attention counts the first head's.
      attention masks of the other heads: attention.sdpa * has_autograd * (mask - tokens * seq) * compute_bytes
    forward:
      attention's queries, keys and values: waiting
      chosen blocks, before and after their check: has_autograd * 2 * tokens * groups * min(chosen_blocks, blocks) * 8
      mask of the blocks, and the causal mask: (mask > 0) * tokens * (groups * (blocks + 1) * compute_bytes + seq)
      "each head's keys: chosen, visible and hidden": 3 * mask
      masks while they are filled: (2 * mask - attention.sdpa * has_autograd * (mask - tokens * seq)) * compute_bytes
