base: vision_transformer
fields: {rotary_fraction: 0}
read: {learned_positions: patches}
ends:
  output:
    # The pooling head: a query, attention, a norm and an MLP. A language model does not read it.
    - if: vision_use_head
      then: {weights: {count: hidden_size + head_attention + 2 * hidden_size + head_mlp, unused: true}}
derived:
  head_attention: 4 * (hidden_size + 1) * hidden_size
  head_mlp: (hidden_size + 1) * intermediate_size + (intermediate_size + 1) * hidden_size
defaults: {vision_use_head: true}
