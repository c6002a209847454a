base: qwen3_vl
parts:
  text_config: {family: qwen3_5_text}
ends: {projector.output: [{patch_merger: {normed: each_patch}}]}
