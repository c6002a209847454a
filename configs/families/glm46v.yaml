base: glm4v
parts:
  text_config: {typed: true, or_top_level: false}
read: {tie_embeddings: tie_word_embeddings}
