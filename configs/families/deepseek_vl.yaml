base: vision_language
parts:
  text_config: {family: llama, typed: true}
  vision_config: {module: vision, family: siglip_vision_model, typed: true}
read: {image_tokens: vision_config.patches}
defaults: {tie_word_embeddings: true}
