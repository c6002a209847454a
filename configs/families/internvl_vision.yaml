base: vision_transformer
fields: {rotary_fraction: 0}
read:
  norm: {key: norm_type, cases: {layer_norm: layer, rms_norm: rms}}
  final_norm: false
  qkv_bias: attention_bias
  qk_norm: {if: use_qk_norm, then: full}
  attention.qk_norm_type: rms
  hidden_dropout: max(hidden_dropout_prob, projection_dropout)
  patch_inputs: num_channels * patch_size.item * patch_width
  learned_positions: use_absolute_position_embeddings * (patches + 1)
layer:
  parts: [norm, attention, channel_scale, norm, mlp, channel_scale]
ends:
  embedding:
    - weights  # the class token
    - {if: use_mask_token, then: {weights: {unused: true}}}
  output: [{if: use_mean_pooling, else: {norm: {type: layer}}}]
derived:
  patch_width: [patch_size.1, patch_size.item]
  image_width: [image_size.1, image_size.item]
  patches: (image_size.item // patch_size.item) * (image_width // patch_width)
defaults:
  hidden_size: 1024
  intermediate_size: 4096
  num_hidden_layers: 24
  num_attention_heads: 16
  image_size: 448
  patch_size: 14
  norm_type: layer_norm
  attention_bias: false
  hidden_dropout_prob: 0
  projection_dropout: 0
  use_absolute_position_embeddings: true
  use_mean_pooling: true
