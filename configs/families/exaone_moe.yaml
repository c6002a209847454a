base: exaone4
fields: {post_norm: false, router_fp32: true, routing_weight_bytes: 4}
read:
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  shared_experts: num_shared_experts
  normalize_top_k: norm_topk_prob
  moe_layers:
    if: mlp_layer_types.stated
    then: {key: mlp_layer_types.item, is: sparse}
    else: layer >= first_k_dense_replace
defaults:
  num_experts: 64
  num_experts_per_tok: 8
  moe_intermediate_size: 1024
  num_shared_experts: 1
  first_k_dense_replace: 1
  norm_topk_prob: true
