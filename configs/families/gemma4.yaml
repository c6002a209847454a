base: common
parts:
  text_config: {family: gemma4_text}
  vision_config: {module: vision, family: gemma4_vision, optional: true}
  audio_config: {module: audio, family: gemma4_audio, optional: true}
read:
  tie_embeddings: tie_word_embeddings
  image_tokens: {if: has_vision, then: vision_soft_tokens_per_image, else: 1}
  image_mask.built: {if: has_vision, then: {if: {key: text_config.use_bidirectional_attention, is: vision}, then: with_images}}
  projector.role: projector
  projector.images: {if: 1 - has_vision, then: 0}
  projector.hidden: {if: has_vision, then: vision_config.hidden_size, else: 1}
  projector.norms_per_layer: {if: has_vision, then: 1}
  projector.norm: {if: has_vision, then: rms_plain}
  audio_projector.role: projector
  audio_projector.hidden: {if: has_audio, then: audio_config.output_proj_dims, else: 1}
  audio_projector.norms_per_layer: {if: has_audio, then: 0}
  audio_projector.images: 0
ends:
  # Without its config, a projector is empty.
  audio_projector.output: [{if: 1 - has_audio, then: {weights: {count: 0}}}]
  projector.output: [{if: 1 - has_vision, then: {weights: {count: 0}}}]
derived:
  has_vision: {if: vision_config.hidden_size, then: 1, else: 0}
  has_audio: {if: audio_config.hidden_size, then: 1, else: 0}
assumptions:
  has_audio: the batch has no audio, so the audio modules hold their weights and see no input
defaults: {tie_word_embeddings: true, vision_soft_tokens_per_image: 280}
