base: vision_language
parts:
  text_config: {family: cohere2, typed: true}
  vision_config:
    module: vision
    family: siglip_vision_model
    typed: true
    if_absent:
      hidden_size: 1152
      intermediate_size: 4304
      num_hidden_layers: 26
      num_attention_heads: 16
      image_size: 384
      patch_size: 14
      vision_use_head: false
read:
  image_tokens: max(1, vision_config.patches // downsample_factor ** 2)
  vision.patches_per_token: downsample_factor ** 2
  projector.merged_patches: downsample_factor ** 2
  projector.ffn: [alignment_intermediate_size // 2, text_config.hidden_size // 2]
  projector.activation: silu
ends: {projector.output: [{patch_merger: {normed: joined, gated: true}}]}
defaults: {tie_word_embeddings: true, downsample_factor: 2}
