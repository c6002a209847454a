base: granite
fields: {experts.scores: chosen}
read:
  mlp_bias: null
  experts: num_local_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
defaults: {num_local_experts: 8, num_experts_per_tok: 2}
