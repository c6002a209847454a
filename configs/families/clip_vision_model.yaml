base: transformer
fields:
  role: encoder
  gated_mlp: false
  activation: quick_gelu
  norm: layer
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  class_token: true
  rotary_fraction: 0
read:
  kv_heads: null
  vocab: null
  patch_inputs: num_channels * patch_size ** 2
  learned_positions: (image_size // patch_size) ** 2 + 1
defaults:
  hidden_size: 768
  intermediate_size: 3072
  num_hidden_layers: 12
  num_attention_heads: 12
  num_channels: 3
  image_size: 224
  patch_size: 32
