base: vision_transformer
fields:
  gated_mlp: true
  norm: rms
  final_norm: false
  qkv_bias: false
  proj_bias: false
  mlp_bias: false
  patch_bias: false
ends: {embedding: [norm]}
defaults: {hidden_size: 1024, intermediate_size: 4096, num_hidden_layers: 24, num_attention_heads: 16, image_size: 1024}
