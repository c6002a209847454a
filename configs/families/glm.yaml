base: llama
fields: {fused_gate: true, rotary_joined: true, attention.rotary: interleaved}
read: {proj_bias: null, mlp_bias: null, rotary_fraction: partial_rotary_factor}
defaults:
  intermediate_size: 13696
  num_hidden_layers: 40
  num_key_value_heads: 2
  vocab_size: 151552
  head_dim: 128
  attention_bias: true
  partial_rotary_factor: 0.5
