base: vision_transformer
fields:
  activation: quick_gelu
  final_norm: false
  patch_bias: false
  fused_qkv: true
  rotary_joined: true  # sdpa runs image by image, and its outputs are joined in a copy
read:
  layers: depth
  hidden: embed_dim  # hidden_size is the merger's output here
  heads: num_heads
  ffn: embed_dim * mlp_ratio // 1
  patch_inputs: in_channels * temporal_patch_size * patch_size ** 2
  patches_per_token: spatial_merge_size ** 2
aliases: {num_heads: [num_attention_heads]}
defaults:
  depth: 32
  embed_dim: 1280
  hidden_size: 3584
  mlp_ratio: 4
  num_heads: 16
  in_channels: 3
  patch_size: 14
  temporal_patch_size: 2
  spatial_merge_size: 2
