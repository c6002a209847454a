base: mistral
read: {experts: num_local_experts, top_k: num_experts_per_tok, moe_ffn: intermediate_size}
aliases: {num_local_experts: [num_experts]}
defaults: {sliding_window: null, num_local_experts: 8, num_experts_per_tok: 2}
