base: vision_language
parts:
  text_config: {family: gemma3_text}
  vision_config: {module: vision, family: siglip_vision_model}
read:
  image_tokens: mm_tokens_per_image
  vision.patches_per_token: vision_config.patches / mm_tokens_per_image
  projector.ffn: null
  projector.norm: rms_fp32
  projector.mlp_bias: false
ends: {projector.output: [{patch_merger: {normed: each_patch}}]}
defaults: {tie_word_embeddings: true, mm_tokens_per_image: 256}
