base: transformer
fields: {gated_mlp: false, activation: gelu, norm: layer, mlp_bias: true, fused_qkv: true}
read:
  kv_heads: field.heads
  head_dim: null
  qkv_bias: attention_bias
  proj_bias: attention_bias
  parallel_residual: use_parallel_residual
  rotary_fraction: rotary_pct
  rotary_joined: true
  hidden_dropout: hidden_dropout
aliases: {rotary_pct: [rope_parameters.partial_rotary_factor]}
defaults:
  hidden_size: 6144
  intermediate_size: 24576
  num_hidden_layers: 44
  num_attention_heads: 64
  vocab_size: 50432
  rotary_pct: 0.25
  use_parallel_residual: true
  attention_bias: true
  tie_word_embeddings: false
