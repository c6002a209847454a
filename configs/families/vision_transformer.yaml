# The block that most towers vary: plain MLP, LayerNorm, biases everywhere.
base: transformer
config_json: false
fields:
  role: encoder
  gated_mlp: false
  activation: gelu
  norm: layer
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  patch_bias: true
read:
  kv_heads: null
  head_dim: null
  vocab: null
  tie_embeddings: null
  patch_inputs: num_channels * patch_size ** 2
derived: {patches: (image_size // patch_size) ** 2}
defaults:
  hidden_size: 768
  intermediate_size: 3072
  num_hidden_layers: 12
  num_attention_heads: 12
  num_channels: 3
  image_size: 224
  patch_size: 16
