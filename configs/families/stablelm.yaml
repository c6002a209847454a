base: llama
fields: {norm: layer, rotary_joined: true}
read:
  head_dim: null
  qkv_bias: use_qkv_bias
  proj_bias: null
  mlp_bias: null
  qk_norm: {if: qk_layernorm, then: full}  # each head has weights of its own
  attention.qk_norm_type: {if: qk_layernorm, then: layer_unbiased}
  parallel_residual: use_parallel_residual
  norms_per_layer: 2 - use_parallel_residual
  rotary_fraction: partial_rotary_factor
  hidden_dropout: hidden_dropout
defaults:
  hidden_size: 2560
  intermediate_size: 6912
  num_key_value_heads: 32
  vocab_size: 50304
  use_parallel_residual: false
  partial_rotary_factor: 0.25
