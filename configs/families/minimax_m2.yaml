base: llama
fields: {qk_norm: full, rotary_joined: true, normalize_top_k: true, routing_weight_bytes: 4}
read:
  qkv_bias: null
  proj_bias: null
  mlp_bias: null
  rotary_fraction: partial_rotary_factor
  experts: num_local_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
aliases: {num_local_experts: [num_experts]}
defaults:
  hidden_size: 3072
  intermediate_size: 1536
  num_hidden_layers: 62
  num_attention_heads: 48
  num_key_value_heads: 8
  vocab_size: 200064
  head_dim: 128
  num_local_experts: 256
  num_experts_per_tok: 8
