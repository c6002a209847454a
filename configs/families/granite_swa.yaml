base: granite
fields: {attention_sinks: true}
read:
  attention: eager  # sdpa has no sinks
  sliding_window: sliding_window
  sliding_layers: [layer_types, layer % 4]
layer: {parts: [norm, {eager_copies: {masked_scores: true, scaled_output: true}}, attention, norm, ffn]}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults:
  hidden_size: 2560
  intermediate_size: 8192
  num_hidden_layers: 24
  num_attention_heads: 20
  num_key_value_heads: 4
  vocab_size: 100352
  tie_word_embeddings: true
  sliding_window: 128
