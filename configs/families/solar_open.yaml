base: glm4_moe
read: {ffn: moe_intermediate_size, qk_norm: null, rotary_joined: null, dense_layers: null}
defaults:
  num_hidden_layers: 48
  num_attention_heads: 64
  vocab_size: 196608
  head_dim: 128
  partial_rotary_factor: 1
  moe_intermediate_size: 1280
