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
  # The features are those of an inner layer.
  vision.unread_layers: {if: vision_feature_layer.count, else: "max(0, -1 - vision_feature_layer)"}
defaults: {multimodal_projector_bias: true, projector_hidden_act: gelu, vision_feature_layer: -2}
