base: aya_vision
parts:
  vision_config:
    if_absent:
      intermediate_size: 3072
      num_hidden_layers: 27
      num_attention_heads: 12
      image_size: 512
      patch_size: 16
      vision_use_head: true
ends: {projector.output: [{patch_merger: {gated: true}}]}
defaults: {alignment_intermediate_size: 36864}
