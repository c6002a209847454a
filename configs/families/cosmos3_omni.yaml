base: qwen3_vl
parts:
  text_config: {typed: true}
