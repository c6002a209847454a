base: arcee
fields: {norm: layer, rotary_joined: true}
read: {rotary_fraction: partial_rotary_factor}
defaults:
  hidden_size: 6144
  intermediate_size: 24576
  num_attention_heads: 48
  vocab_size: 256000
  partial_rotary_factor: 0.5
