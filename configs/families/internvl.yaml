base: vision_language
parts:
  text_config: {family: qwen2, typed: true}
  vision_config: {module: vision, family: internvl_vision}
read:
  image_tokens: max(1, vision_config.patches // merged)
  vision.patches_per_token: merged
  projector.merged_patches: merged
  projector.activation: projector_hidden_act
ends: {projector.output: [{patch_merger: {normed: joined}}]}
derived: {merged: (1 / downsample_ratio // 1) ** 2}
defaults: {tie_word_embeddings: true, downsample_ratio: 0.5, projector_hidden_act: gelu}
