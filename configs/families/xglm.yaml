base: biogpt
read:
  layers: num_layers
  hidden: d_model
  heads: attention_heads
  ffn: ffn_dim
  learned_positions: null
  activation: activation_function
  attention_dropout: attention_dropout
  hidden_dropout: dropout
  attention: eager
layer: {parts: [norm, {eager_copies: {masked_scores: true}}, attention, norm, mlp]}
ends: {embedding: [{constants: {bytes: 2 * (max_position_embeddings + 2) * d_model}}]}  # sines and cosines
aliases: {num_layers: [num_hidden_layers], d_model: [hidden_size], attention_heads: [num_attention_heads]}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults:
  d_model: 1024
  ffn_dim: 4096
  num_layers: 24
  attention_heads: 16
  vocab_size: 256008
  max_position_embeddings: 2048
  attention_dropout: 0.1
  dropout: 0.1
