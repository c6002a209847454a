base: llava_next
parts:
  text_config: {family: qwen2}
  vision_config:
    family: siglip_vision_model
    if_absent: {hidden_size: 1152, intermediate_size: 4304, num_hidden_layers: 26, image_size: 384, vision_use_head: false}
defaults: {vision_feature_layer: -1}
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
