base: glm4v
parts:
  text_config: {family: glm_ocr_text}
  vision_config: {family: glm_ocr_vision}
read: {projector.ffn: width * vision_config.in_channels}
