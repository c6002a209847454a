base: vision_language
parts:
  text_config: {family: llama, typed: true}
  vision_config: {module: vision, family: idefics3_vision}
read:
  image_tokens: max(1, vision_config.patches // scale_factor ** 2)
  vision.patches_per_token: scale_factor ** 2
  projector.merged_patches: scale_factor ** 2
  projector.ffn: null
  projector.mlp_bias: false
assumptions:
  1: an image is cut into tiles; count each tile, and the overview, in `images`
defaults: {scale_factor: 2}
