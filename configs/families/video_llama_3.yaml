base: vision_language
parts:
  text_config: {family: qwen2, typed: true}
  vision_config: {module: vision, family: video_llama_3_vision}
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
