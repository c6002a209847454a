base: qwen3
read:
  sliding_layers: null
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  normalize_top_k: norm_topk_prob
  moe_layers:
    if: mlp_only_layers
    then: 0
    else: {if: (layer + 1) % decoder_sparse_step, then: 0, else: 1}
aliases: {num_experts: [num_local_experts]}
defaults:
  hidden_size: 2048
  intermediate_size: 6144
  num_hidden_layers: 24
  num_attention_heads: 32
  num_key_value_heads: 4
  vocab_size: 151936
  head_dim: null
  num_experts: 128
  num_experts_per_tok: 8
  moe_intermediate_size: 768
  decoder_sparse_step: 1
