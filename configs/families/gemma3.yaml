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
follow:
  # An image's tokens all see each other, which sdpa needs a mask for.
  dense_mask: {if: field.attention.sdpa * field.images * field.image_tokens, then: true}
ends: {projector.output: [{patch_merger: {normed: each_patch}}]}
defaults: {tie_word_embeddings: true, mm_tokens_per_image: 256}
