base: mistral
fields: {fused_qkv: true, fused_gate: true}
read: {rotary_fraction: partial_rotary_factor, rotary_joined: true, hidden_dropout: resid_pdrop}
defaults:
  hidden_size: 3072
  intermediate_size: 8192
  num_hidden_layers: 32
  num_attention_heads: 32
  num_key_value_heads: null
  vocab_size: 32064
  sliding_window: null
