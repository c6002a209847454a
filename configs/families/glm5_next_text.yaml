base: glm_moe_dsa
fields: {activation: clamped_silu, indexer.keys: pooled}
read:
  activation: null
  expert_groups: null
  top_groups: null
  moe_layers: {if: mlp_layer_types.stated, then: {key: mlp_layer_types.item, is: sparse}, else: layer >= 3}
  residual_streams: hc_mult
  hyper_connection.iterations: hc_sinkhorn_iters
  indexer.tokens_per_key: index_kpool
  kda.heads: linear_num_heads
  kda.head_size: linear_head_dim
  kda.conv: linear_conv_kernel_dim
  kda.bounded_decay:
    if: linear_attn_config
    then: {if: [linear_attn_config.safe_gate, true], then: true, else: is_bounded}
    else: is_bounded
layer:
  parts:
    - [{hyper_connection: {step: first}}, norm]
    - if: is_linear
      then: kda
      else: [{if: has_indexer, then: indexer}, latent_attention]
    - [{hyper_connection: {step: write}}, {hyper_connection: {step: read}}, norm, ffn]
    - hyper_connection: {step: write}
derived:
  is_linear:
    if: layer_types.stated
    then: {key: layer_types.item, is: linear_attention}
    else: layer % 4 != 3
  is_bounded: [abs(linear_lower_bound) >= 0, false]
aliases:
  n_routed_experts: [num_local_experts]
  linear_num_heads: [linear_attn_config.num_heads]
  linear_head_dim: [linear_attn_config.head_dim]
  linear_conv_kernel_dim: [linear_attn_config.short_conv_kernel_size]
  linear_lower_bound: [linear_attn_config.gate_lower_bound]
defaults:
  hidden_size: 4096
  num_hidden_layers: 45
  q_lora_rank: 1536
  qk_nope_head_dim: 256
  qk_rope_head_dim: 0
  n_routed_experts: 288
  hc_mult: 4
  hc_sinkhorn_iters: 20
  index_kpool: 16
  linear_num_heads: 64
  linear_head_dim: 128
  linear_conv_kernel_dim: 4
  linear_lower_bound: -5
