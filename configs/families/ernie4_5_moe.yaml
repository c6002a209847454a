base: ernie4_5
fields:
  router_fp32: true
  normalize_top_k: true
  experts.balancing_weights: true
  experts.shared_first: true
read:
  output_bias: use_bias
  experts: moe_num_experts
  top_k: moe_k
  moe_ffn: moe_intermediate_size
  shared_experts: moe_num_shared_experts
  moe_layers: >-
    ((layer + 1) % moe_layer_interval == 0) * (layer >= moe_layer_start_index)
    * max(moe_layer_end_index == -1, layer <= moe_layer_end_index)
aliases: {moe_num_experts: [num_experts], moe_k: [num_experts_per_tok]}
unmodelled: {use_bias: the routed experts are priced with biases too (saves memory)}
defaults:
  hidden_size: 2560
  intermediate_size: 12288
  num_hidden_layers: 28
  num_attention_heads: 20
  num_key_value_heads: 4
  head_dim: null
  moe_num_experts: 64
  moe_k: 6
  moe_intermediate_size: 1536
  moe_num_shared_experts: 2
  moe_layer_start_index: 1
  moe_layer_end_index: -1
  moe_layer_interval: 1
