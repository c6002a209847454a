base: vision_language
parts:
  text_config:
    family: gemma
    typed: true
    if_absent:
      hidden_size: 2048
      intermediate_size: 16384
      num_hidden_layers: 18
      num_attention_heads: 8
      num_key_value_heads: 1
      vocab_size: 257152
  vision_config:
    module: vision
    family: siglip_vision_model
    typed: true
    if_absent:
      hidden_size: 1152
      intermediate_size: 4096
      num_hidden_layers: 27
      num_attention_heads: 16
      patch_size: 14
      vision_use_head: false
read:
  image_tokens: vision_config.patches
  projector.ffn: null
  projector.projected_width: projection_dim
defaults: {tie_word_embeddings: true, projection_dim: 2048}
