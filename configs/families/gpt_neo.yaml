base: transformer
fields: {gated_mlp: false, activation: gelu_new, norm: layer, proj_bias: true, mlp_bias: true, rotary_fraction: 0}
read:
  layers: num_layers
  heads: num_heads
  kv_heads: field.heads
  head_dim: null
  ffn: [intermediate_size, 4 * hidden_size]
  learned_positions: max_position_embeddings
  activation: activation_function
  hidden_dropout: resid_dropout
  attention: eager
layer:
  parts:
    - [norm, {constants: {bytes: max_position_embeddings ** 2}}]  # its causal mask
    - [{eager_copies: {wide_keys: true}}, attention, norm, mlp]
aliases: {num_layers: [num_hidden_layers], num_heads: [num_attention_heads]}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults:
  hidden_size: 2048
  num_layers: 24
  num_heads: 16
  vocab_size: 50257
  max_position_embeddings: 2048
  tie_word_embeddings: true
