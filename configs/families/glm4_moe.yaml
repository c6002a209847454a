base: llama
read:
  head_dim: [head_dim, hidden_size // num_attention_heads]  # the class's own sizes do not divide
  proj_bias: null
  mlp_bias: null
  qk_norm: {if: use_qk_norm, then: head}
  rotary_fraction: partial_rotary_factor
  rotary_joined: true
  experts: n_routed_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  shared_experts: n_shared_experts
  dense_layers: first_k_dense_replace
  normalize_top_k: norm_topk_prob
  router_fp32: true
  routing_weight_bytes: 4
aliases: {n_routed_experts: [num_local_experts]}
defaults:
  hidden_size: 4096
  intermediate_size: 10944
  num_hidden_layers: 46
  num_attention_heads: 96
  num_key_value_heads: 8
  vocab_size: 151552
  partial_rotary_factor: 0.5
  n_routed_experts: 128
  num_experts_per_tok: 8
  moe_intermediate_size: 1408
  n_shared_experts: 1
  first_k_dense_replace: 1
  norm_topk_prob: true
