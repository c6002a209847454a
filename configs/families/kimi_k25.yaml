base: vision_language
parts:
  text_config: {family: deepseek_v3, typed: true}
  vision_config: {module: vision, family: kimi_k25_vision}
read:
  projector.merged_patches: vision_config.merged
  projector.ffn: vision_config.hidden_size * vision_config.merged
ends:
  projector.output:
    - if: projection_hidden_size == vision_config.hidden_size
      then: {patch_merger: {normed: each_patch}}
      else: [{norm: {width: projection_hidden_size}}, patch_merger]
aliases: {projection_hidden_size: [vision_config.mm_hidden_size]}
defaults: {tie_word_embeddings: true, projection_hidden_size: 1152}
