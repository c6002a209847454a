base: llama
fields: {tie_embeddings: true}
read:
  sliding_window: sliding_window * use_sliding_window
  sliding_layers: [layer_types, 1 - no_rope_layers.item, (layer + 1) % no_rope_layer_interval == 0]
defaults:
  hidden_size: 2048
  num_hidden_layers: 36
  num_attention_heads: 16
  num_key_value_heads: 4
  vocab_size: 128256
  no_rope_layer_interval: 4
  tie_word_embeddings: true
