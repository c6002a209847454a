base: transformer
fields:
  gated_mlp: false
  activation: gelu
  norm: layer
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  fused_qkv: true
  rotary_fraction: 0
read:
  layers: n_layer
  heads: n_head
  kv_heads: field.heads
  head_dim: null
  ffn: 4 * hidden_size
  activation: null
  hidden_dropout: hidden_dropout
  attention: eager
ends: {embedding: [norm]}
aliases: {n_layer: [num_hidden_layers], n_head: [num_attention_heads], hidden_size: [n_embed]}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults: {hidden_size: 64, n_layer: 2, n_head: 8, vocab_size: 250880, tie_word_embeddings: true}
