base: glm4v
parts:
  text_config: {family: glm5_next_text}
  vision_config: {family: glm5_next_vision}
read:
  tie_embeddings: tie_word_embeddings
  projector.ffn: vision_config.projection_intermediate_size
  projector.activation: clamped_silu
