# Images and audio have no towers: a projector takes patches or samples as they are.
base: common
parts:
  text_config: {family: gemma4_unified_text}
read:
  tie_embeddings: tie_word_embeddings
  image_tokens: {if: has_vision, then: [vision_config.num_soft_tokens, 280], else: 1}
  image_mask.built: {if: {key: text_config.use_bidirectional_attention, is: vision}, then: always}
  projector.role: projector
  projector.images: {if: 1 - has_vision, then: 0}
  projector.hidden: {if: has_vision, then: image_width, else: 1}
  projector.norm: {if: has_vision, then: layer}
  audio_projector.role: projector
  audio_projector.hidden: {if: has_audio, then: audio_width, else: 1}
  audio_projector.norms_per_layer: {if: has_audio, then: 0}
  audio_projector.images: 0
ends:
  projector.output:
    - if: has_vision
      then:
        - norm: {width: patch_values}
        - linear: {inputs: patch_values, bias: true}
        - [norm, {weights: {count: 2 * positions * image_width}}, norm]
        - norm: {width: projected_inputs, type: rms_plain}
        - linear: {inputs: projected_inputs, outputs: text_config.hidden_size}
      else: {weights: {count: 0}}
  # Without its config, a projector is empty.
  audio_projector.output: [{if: 1 - has_audio, then: {weights: {count: 0}}}]
derived:
  has_vision: vision_config.stated
  has_audio: audio_config.stated
  patch: [vision_config.patch_size, 16]
  pooling: [vision_config.pooling_kernel_size, 3]
  patch_values: 3 * (patch * pooling) ** 2
  image_width: [vision_config.mm_embed_dim, 3840]
  positions: [vision_config.mm_posemb_size, 1120]
  projected_inputs: [vision_config.output_proj_dims, 3840]
  audio_width: [audio_config.output_proj_dims, audio_config.audio_embed_dim, 640]
assumptions:
  has_audio: the batch has no audio, so the audio projector holds its weights and sees no input
defaults: {tie_word_embeddings: true}
