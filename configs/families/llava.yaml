base: vision_language
parts:
  text_config: {family: llama, typed: true}
  vision_config:
    module: vision
    family: clip_vision_model
    typed: true
    if_absent:
      hidden_size: 1024
      intermediate_size: 4096
      num_hidden_layers: 24
      num_attention_heads: 16
      image_size: 336
      patch_size: 14
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
  image_tokens: vision_config.patches
  projector.hidden:
    - vision_config.hidden_size * vision_feature_layer.count
    - vision_config.hidden_size
  projector.activation: projector_hidden_act
  projector.mlp_bias: multimodal_projector_bias
  vision.layers: {if: unread_layers, then: vision_config.num_hidden_layers - unread_layers}
  vision.final_norm: {if: unread_layers, then: false}
ends:
  vision.output:
    - if: unread_layers
      then: {weights: {count: unread_layers * clip_layer + 2 * vision_config.hidden_size, unused: true}}
derived:
  # The features are those of an inner layer, so no gradient reaches the later ones or the last norm.
  unread_layers:
    if: {key: vision_config.model_type, default: clip_vision_model, is: clip_vision_model}
    then: {if: vision_feature_layer.count, else: "max(0, min(-1 - vision_feature_layer, vision_config.num_hidden_layers - 1))"}
  # Attention, the MLP and two norms.
  clip_layer: (4 * vision_config.hidden_size + 2 * vision_config.intermediate_size + 9) * vision_config.hidden_size + vision_config.intermediate_size
defaults: {multimodal_projector_bias: true, projector_hidden_act: gelu, vision_feature_layer: -2}
