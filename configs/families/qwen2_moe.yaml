base: qwen2
fields: {shared_expert_gate: true, experts.shared_first: true}
read:
  qkv_bias: qkv_bias
  sliding_layers: [layer_types, "(layer + 1) % 2 * max(0, max_window_layers - layer)"]
  shared_experts: shared_expert_intermediate_size / moe_intermediate_size
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  normalize_top_k: norm_topk_prob
  moe_layers:
    if: mlp_only_layers
    then: 0
    else: {if: (layer + 1) % decoder_sparse_step, then: 0, else: 1}
defaults:
  hidden_size: 2048
  intermediate_size: 5632
  num_hidden_layers: 24
  num_attention_heads: 16
  num_key_value_heads: 16
  vocab_size: 151936
  num_experts: 60
  num_experts_per_tok: 4
  moe_intermediate_size: 1408
  shared_expert_intermediate_size: 5632
  decoder_sparse_step: 1
