base: llama
read:
  head_dim: null  # a saved config holds the rotated part there
  mlp_bias: null
  kv_lora_rank: kv_lora_rank
  q_lora_rank: [q_lora_rank, 0]
  qk_nope_head_dim: qk_nope_head_dim
  qk_rope_head_dim: qk_rope_head_dim
  v_head_dim: v_head_dim
  experts: n_routed_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  shared_experts: n_shared_experts
  dense_layers: first_k_dense_replace
  normalize_top_k: norm_topk_prob
  expert_groups: n_group
  top_groups: topk_group
aliases: {n_routed_experts: [num_local_experts]}
defaults:
  hidden_size: 7168
  intermediate_size: 18432
  num_hidden_layers: 61
  num_attention_heads: 128
  num_key_value_heads: 128
  vocab_size: 129280
  kv_lora_rank: 512
  q_lora_rank: 1536
  qk_nope_head_dim: 128
  qk_rope_head_dim: 64
  v_head_dim: 128
  n_routed_experts: 256
  num_experts_per_tok: 8
  moe_intermediate_size: 2048
  n_shared_experts: 1
  first_k_dense_replace: 3
  norm_topk_prob: true
