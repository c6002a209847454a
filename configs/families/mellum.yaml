base: llama
fields: {qk_norm: head}
read:
  mlp_bias: null
  sliding_window: sliding_window
  sliding_layers: [layer_types, 0]
  rotary_tables: window_kinds
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  normalize_top_k: norm_topk_prob
  moe_layers: {if: mlp_layer_types.stated, then: {key: mlp_layer_types.item, is: sparse}}
aliases: {num_experts: [num_local_experts]}
defaults:
  hidden_size: 2304
  intermediate_size: 7168
  num_hidden_layers: 28
  num_key_value_heads: 4
  vocab_size: 98304
  head_dim: 128
  sliding_window: 1024
  num_experts: 64
  num_experts_per_tok: 8
  moe_intermediate_size: 896
  norm_topk_prob: true
