# A language model in text_config and a tower in vision_config, with a projector between them.
base: common
config_json: false
read:
  tie_embeddings: tie_word_embeddings
  projector.role: projector
  projector.hidden: vision_config.hidden_size
  projector.ffn: text_config.hidden_size
  projector.norm: layer
  projector.activation: gelu
  projector.mlp_bias: true
ends: {projector.output: [patch_merger]}
defaults: {tie_word_embeddings: false}
