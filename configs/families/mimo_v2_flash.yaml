base: llama
fields: {rotary_joined: true, router_fp32: true, routing_weight_bytes: 4, rotary_tables: 2}
read:
  proj_bias: null
  mlp_bias: null
  attention: eager  # sdpa has no sinks
  softmax_bytes: 2
  attention.value_size: v_head_dim
  rotary_fraction: [rope_parameters.full_attention.partial_rotary_factor, partial_rotary_factor]
  sliding_window: sliding_window
  sliding_layers: is_sliding
  experts: n_routed_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  normalize_top_k: norm_topk_prob
  moe_layers: {if: mlp_layer_types.stated, then: {key: mlp_layer_types.item, is: sparse}, else: layer}
layer:
  kv_heads: {if: is_sliding, then: 2 * num_key_value_heads}
  attention_sinks: {if: is_sliding, then: true}
derived:
  is_sliding: [layer_types, (layer > 0) * ((layer + 1) % 6 > 0)]
aliases: {n_routed_experts: [num_local_experts]}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults:
  intermediate_size: 16384
  num_hidden_layers: 48
  num_attention_heads: 64
  num_key_value_heads: 4
  vocab_size: 152576
  head_dim: 192
  v_head_dim: 128
  partial_rotary_factor: 0.334
  sliding_window: 128
  n_routed_experts: 256
  num_experts_per_tok: 8
  moe_intermediate_size: 2048
  norm_topk_prob: true
