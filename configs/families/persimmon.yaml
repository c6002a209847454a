base: gpt_neox
fields: {activation: squared_relu, qkv_bias: true, proj_bias: true}
read:
  qkv_bias: null
  proj_bias: null
  parallel_residual: null
  qk_norm: {if: qk_layernorm, then: head}
  rotary_fraction: partial_rotary_factor
unmodelled:
  qk_layernorm: the norms of queries and keys are priced with inputs of their own, not views (saves memory)
defaults:
  hidden_size: 4096
  intermediate_size: 16384
  num_hidden_layers: 36
  vocab_size: 262144
  qk_layernorm: true
  partial_rotary_factor: 0.5
