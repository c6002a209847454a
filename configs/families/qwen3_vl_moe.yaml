base: qwen3_vl
parts:
  text_config: {family: qwen3_vl_moe_text}
