base: qwen3_5_text
fields: {shared_expert_gate: true, normalize_top_k: true}
read:
  ffn: moe_intermediate_size
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  shared_experts: shared_expert_intermediate_size / moe_intermediate_size
defaults:
  hidden_size: 2048
  num_hidden_layers: 40
  num_key_value_heads: 2
  num_experts: 256
  num_experts_per_tok: 8
  moe_intermediate_size: 512
  shared_expert_intermediate_size: 512
