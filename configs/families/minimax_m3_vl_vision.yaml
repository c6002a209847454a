base: vision_transformer
fields: {patch_bias: false, final_norm: false, rotary_joined: true}
read:
  patch_inputs: num_channels * temporal_patch_size * patch_size ** 2
  patches_per_token: spatial_merge_size ** 2
ends: {embedding: [norm]}
defaults:
  hidden_size: 1280
  intermediate_size: 5120
  num_hidden_layers: 32
  num_attention_heads: 16
  patch_size: 14
  temporal_patch_size: 2
  spatial_merge_size: 2
