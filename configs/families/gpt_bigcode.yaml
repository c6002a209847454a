base: gpt2
fields: {activation: gelu}
read:
  kv_heads: {if: multi_query, then: 1, else: field.heads}
  softmax_bytes: null
ends: {embedding: [{constants: {bytes: n_positions ** 2}}]}  # a causal mask
defaults: {multi_query: true}
