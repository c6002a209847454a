base: cohere2
fields: {experts.scores: chosen}
read:
  head_dim: head_dim
  norm: {if: rms_norm_eps, then: rms}
  ffn: [prefix_dense_intermediate_size, intermediate_size]
  sliding_layers:
    - layer_types
    - if: layer < first_k_dense_replace
      then: (layer + 1) % prefix_dense_sliding_window_pattern
      else: (layer + 1 - first_k_dense_replace) % sliding_window_pattern
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
  shared_experts: num_shared_experts
  moe_layers:
    if: mlp_layer_types.stated
    then: {key: mlp_layer_types.item, is: sparse}
    else: layer >= first_k_dense_replace
defaults:
  head_dim: 128
  num_experts: 8
  num_experts_per_tok: 2
  first_k_dense_replace: 0
  prefix_dense_sliding_window_pattern: 1
