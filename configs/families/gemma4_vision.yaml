base: transformer
fields:
  role: encoder
  gated_mlp: true
  activation: gelu
  norm: rms_fp32
  norms_per_layer: 4
  final_norm: false
  qk_norm: head
  attention.value_norm: rms_plain
read:
  vocab: null
  activation: hidden_activation
  patch_inputs: 3 * patch_size ** 2
  patches_per_token: pooling_kernel_size ** 2
  learned_positions: 2 * position_embedding_size  # rows and columns
unmodelled:
  use_clipped_linears: what the clamps around the vision tower's matrices keep when it is trained (adds memory)
defaults:
  hidden_size: 768
  intermediate_size: 3072
  num_hidden_layers: 16
  num_attention_heads: 12
  num_key_value_heads: 12
  head_dim: 64
  patch_size: 16
  pooling_kernel_size: 3
  position_embedding_size: 10240
