base: vision_language
parts:
  text_config: {family: qwen2_vl_text, or_top_level: true}
  vision_config: {module: vision, family: qwen2_vl_vision}
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
  projector.hidden: vision_config.embed_dim
  projector.merged_patches: vision_config.spatial_merge_size ** 2
  projector.ffn: vision_config.embed_dim * vision_config.spatial_merge_size ** 2
  projector.projected_width: vision_config.hidden_size
ends: {projector.output: [{patch_merger: {normed: each_patch}}]}
