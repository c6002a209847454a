base: common
parts:
  text_config: {family: gemma3_text}
  vision_config: {module: vision, family: siglip_vision_model}
read:
  tie_embeddings: tie_word_embeddings
  image_tokens: mm_tokens_per_image
  vision.patches_per_token: (vision_config.image_size // vision_config.patch_size) ** 2 / mm_tokens_per_image
  projector.role: projector
  projector.hidden: vision_config.hidden_size
  projector.norms_per_layer: 1
  projector.norm: rms_fp32
  projector.mlp_bias: false
defaults: {tie_word_embeddings: true, mm_tokens_per_image: 256}
