base: qwen3_5
parts:
  text_config: {family: qwen3_5_moe_text}
