base: vision_language
parts:
  text_config: {family: minimax_m3_vl_text}
  vision_config: {module: vision, family: minimax_m3_vl_vision}
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
  projector.patches_per_token: vision_config.spatial_merge_size ** 2
  projector.ffn: projector_hidden_size
ends:
  projector.output:
    - patch_merger
    - patch_merger: {inputs: merged_hidden_size}
derived: {merged_hidden_size: text_config.hidden_size * vision_config.spatial_merge_size ** 2}
defaults: {projector_hidden_size: 6144}
