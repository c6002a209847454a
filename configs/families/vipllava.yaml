base: llava
read:
  tie_embeddings: tie_word_embeddings
  projector.hidden:
    - vision_config.hidden_size * vision_feature_layers.count
    - vision_config.hidden_size
  projector.mlp_bias: true
  vision.unread_layers: null
ends: {projector.output: [{patch_merger: {normed: joined}}]}
defaults: {vision_feature_layers: [-2, -5, -8, -11, 6]}
