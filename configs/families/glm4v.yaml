base: vision_language
parts:
  text_config: {family: glm4v_text, or_top_level: true}
  vision_config: {module: vision, family: glm4v_vision}
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
  projector.merged_patches: vision_config.spatial_merge_size ** 2
  projector.ffn: vision_config.intermediate_size
  projector.projected_width: width
  projector.activation: silu
  projector.mlp_bias: false
ends:
  projector.output:
    - linear: {inputs: vision_config.hidden_size * vision_config.spatial_merge_size ** 2, outputs: width, bias: true}
    - linear: {inputs: width, outputs: width}
    - norm: {width: width}
    - activation: {width: width}
    - patch_merger: {inputs: width, gated: true}
derived: {width: vision_config.out_hidden_size}
