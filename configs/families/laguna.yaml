base: mellum
fields: {rotary_joined: true, experts.balancing_weights: true}
read:
  attention.output_gate: {if: {key: gating, is: true per-head}, then: per_head, else: separate}
  rotary_fraction: [rope_parameters.full_attention.partial_rotary_factor, 0.5]
  normalize_top_k: true
  shared_experts: shared_expert_intermediate_size / moe_intermediate_size
  moe_layers: {if: mlp_layer_types.stated, then: {key: mlp_layer_types.item, is: sparse}, else: layer}
layer: {heads: num_attention_heads_per_layer.item}
unmodelled: {moe_router_logit_softcapping: the router's capped scores (adds memory)}
defaults:
  hidden_size: 2048
  intermediate_size: 8192
  num_hidden_layers: 40
  num_attention_heads: 48
  num_key_value_heads: 8
  vocab_size: 100352
  sliding_window: 512
  gating: true
  num_experts: 256
  moe_intermediate_size: 512
  shared_expert_intermediate_size: 512
