base: llama
fields: {qk_norm: full}
read:
  mlp_bias: null
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
  normalize_top_k: norm_topk_prob
aliases: {num_experts: [num_local_experts]}
unmodelled: {clip_qkv: what the clamp keeps (adds memory)}
defaults:
  hidden_size: 2048
  intermediate_size: 2048
  num_hidden_layers: 16
  num_attention_heads: 16
  vocab_size: 50304
  num_experts: 64
  num_experts_per_tok: 8
