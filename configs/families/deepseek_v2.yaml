base: deepseek_v3
read:
  normalize_top_k: false  # transformers ignores norm_topk_prob here
  router_fp32: true
  expert_groups: null
  top_groups: null
  routing_weight_bytes: 4
aliases: {n_routed_experts: [num_experts]}
unmodelled: {mlp_bias: the biases of the dense and shared MLPs are not counted (adds memory)}
defaults:
  hidden_size: 4096
  intermediate_size: 11008
  num_hidden_layers: 32
  num_attention_heads: 32
  num_key_value_heads: null
  vocab_size: 102400
  n_routed_experts: 64
  num_experts_per_tok: null
  moe_intermediate_size: 1407
  n_shared_experts: 2
  first_k_dense_replace: 0
