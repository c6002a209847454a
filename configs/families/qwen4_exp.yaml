base: qwen3_5
parts:
  text_config: {family: qwen4_exp_text}
