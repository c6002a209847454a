base: internvl
parts:
  text_config: {family: qwen3}
  vision_config: {family: qianfan_ocr_vision}
defaults: {tie_word_embeddings: false}
