base: vision_language
parts:
  text_config:
    family: mistral
    typed: true
    if_absent:
      hidden_size: 5120
      intermediate_size: 32768
      num_hidden_layers: 40
      head_dim: 128
      vocab_size: 131072
      sliding_window: 0
  vision_config: {module: vision, family: pixtral, typed: true, if_absent: {patch_size: 14}}
read:
  vision.patches_per_token: spatial_merge_size ** 2
  projector.merged_patches: spatial_merge_size ** 2
  projector.norm: rms
  projector.activation: projector_hidden_act
  projector.mlp_bias: multimodal_projector_bias
ends:
  projector.output:
    - patch_merger: {normed: each_patch, inner: 0, outputs: vision_config.hidden_size, bias: false}
    - patch_merger: {inputs: [vision_config.hidden_size * vision_feature_layer.count, vision_config.hidden_size]}
defaults:
  tie_word_embeddings: true
  spatial_merge_size: 2
  projector_hidden_act: gelu
  multimodal_projector_bias: false
