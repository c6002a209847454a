base: common
parts:
  text_config: {family: qwen2_5_vl_text, or_top_level: true}
  vision_config: {module: vision, family: qwen2_5_vl_vision}
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
  projector.role: projector
  projector.hidden: vision_config.hidden_size
  projector.merged_patches: vision_config.spatial_merge_size ** 2
  projector.ffn: vision_config.hidden_size * vision_config.spatial_merge_size ** 2
  projector.projected_width: vision_config.out_hidden_size
  projector.norms_per_layer: 1
  projector.norm: rms
  projector.activation: gelu
  projector.mlp_bias: true
defaults: {tie_word_embeddings: false}
