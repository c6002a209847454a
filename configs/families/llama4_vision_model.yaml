base: vision_transformer
fields: {class_token: true, patch_bias: false}
read:
  activation: null
  learned_positions: patches + 1
  patches_per_token: 1 / pixel_shuffle_ratio ** 2
ends:
  # The rotary angles, as one complex number for each pair of a head's values.
  embedding: [{constants: {bytes: (patches + 1) * (hidden_size // num_attention_heads // 2) * 8}}]
unmodelled: {projector_dropout: the projector's dropout mask (adds memory)}
defaults:
  intermediate_size: 5632
  num_hidden_layers: 34
  num_attention_heads: 16
  image_size: 448
  patch_size: 14
  pixel_shuffle_ratio: 0.5
  projector_input_dim: 4096
  projector_output_dim: 4096
  vision_output_dim: 7680
