base: vision_transformer
fields: {rotary_joined: true}  # sdpa runs image by image, and its outputs are joined in a copy
read:
  patch_inputs: 3 * patch_size ** 2
  learned_positions: pos_emb_height * pos_emb_width
  patches_per_token: merged
derived:
  merged: [merge_kernel_size.item * merge_kernel_size.1, merge_kernel_size.item ** 2]
aliases:
  hidden_size: [vt_hidden_size]
  intermediate_size: [vt_intermediate_size]
  num_hidden_layers: [vt_num_hidden_layers]
  num_attention_heads: [vt_num_attention_heads]
  pos_emb_height: [init_pos_emb_height]
  pos_emb_width: [init_pos_emb_width]
defaults:
  hidden_size: 1152
  intermediate_size: 4304
  num_hidden_layers: 27
  num_attention_heads: 16
  patch_size: 14
  pos_emb_height: 64
  pos_emb_width: 64
  merge_kernel_size: [2, 2]
