base: qwen2_5_vl_vision
fields: {final_norm: true, patch_bias: true, proj_bias: false, mlp_bias: false}
read:
  ffn: out_hidden_size  # intermediate_size is the merger's
  qkv_bias: attention_bias
  learned_positions: patches
ends: {embedding: [norm]}
defaults:
  depth: 24
  hidden_size: 1536
  intermediate_size: 13696
  out_hidden_size: 4096
  num_heads: 12
  image_size: 336
  attention_bias: false
