base: transformer
fields:
  role: encoder
  gated_mlp: true
  activation: silu
  norm: rms
  final_norm: false
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  fused_qkv: true
read:
  layers: depth
  heads: num_heads
  kv_heads: null
  patch_inputs: in_channels * temporal_patch_size * patch_size ** 2
  patches_per_token: spatial_merge_size ** 2
aliases: {num_heads: [num_attention_heads]}
defaults:
  depth: 32
  hidden_size: 3584
  intermediate_size: 3420
  num_heads: 16
  in_channels: 3
  patch_size: 14
  temporal_patch_size: 2
  spatial_merge_size: 2
  out_hidden_size: 3584
