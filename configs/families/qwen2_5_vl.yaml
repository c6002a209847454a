base: qwen2_vl
parts:
  text_config: {family: qwen2_5_vl_text}
  vision_config: {family: qwen2_5_vl_vision}
read:
  projector.hidden: vision_config.hidden_size
  projector.ffn: vision_config.hidden_size * vision_config.spatial_merge_size ** 2
  projector.projected_width: vision_config.out_hidden_size
  projector.norm: rms
