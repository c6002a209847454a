base: glm4v
parts:
  text_config: {family: glm4v_moe_text}
