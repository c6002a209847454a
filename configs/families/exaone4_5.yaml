base: qwen2_5_vl
parts:
  text_config: {family: exaone4, typed: true, or_top_level: false}
  vision_config: {family: exaone4_5_vision}
read: {tie_embeddings: tie_word_embeddings}
