# How a model type without a family is read, for the plugin that claims it. No class has defaults.
base: transformer
fields: {gated_mlp: true, activation: silu, norm: rms, tie_embeddings: false}
config_json: false
read:
  qkv_bias: attention_bias
  proj_bias: attention_bias
  mlp_bias: mlp_bias
  rotary_fraction: partial_rotary_factor
  sliding_window: [sliding_window * use_sliding_window, sliding_window]
  sliding_layers: layer_types
  experts: [num_experts, num_local_experts, n_routed_experts]
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  shared_experts: [n_shared_experts, shared_expert_intermediate_size / moe_intermediate_size]
  dense_layers: first_k_dense_replace
  normalize_top_k: norm_topk_prob
  kv_lora_rank: kv_lora_rank
  q_lora_rank: q_lora_rank
  qk_nope_head_dim: qk_nope_head_dim
  qk_rope_head_dim: qk_rope_head_dim
  v_head_dim: v_head_dim
