base: transformer
fields:
  gated_mlp: false
  activation: gelu_new
  norm: layer
  norms_per_layer: 1
  parallel_residual: true
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  output_bias: true
read:
  qk_norm: {if: qk_layernorm, then: head}
  rotary_fraction: partial_rotary_factor
  rotary_joined: true
  hidden_dropout: resid_pdrop
defaults:
  hidden_size: 2048
  intermediate_size: 8192
  num_hidden_layers: 24
  num_attention_heads: 32
  vocab_size: 51200
  partial_rotary_factor: 0.5
  tie_word_embeddings: false
