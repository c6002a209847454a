base: deepseek_v3
fields: {experts.scores: narrow}
read: {expert_groups: null, top_groups: null}
defaults:
  hidden_size: 4096
  intermediate_size: 12288
  num_hidden_layers: 36
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 131072
  kv_lora_rank: 256
  q_lora_rank: 1024
  qk_nope_head_dim: 64
  n_routed_experts: 128
  num_experts_per_tok: 4
  first_k_dense_replace: 0
