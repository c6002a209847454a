base: qwen2_vl_vision
fields: {activation: gelu, patch_bias: true}
read: {hidden: hidden_size, ffn: intermediate_size, learned_positions: num_position_embeddings}
defaults:
  depth: 27
  hidden_size: 1152
  intermediate_size: 4304
  patch_size: 16
  out_hidden_size: 3584
  num_position_embeddings: 2304
  deepstack_visual_indexes: [8, 16, 24]
