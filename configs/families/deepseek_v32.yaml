base: deepseek_v3
fields: {router_fp32: true, routing_weight_bytes: 4}
read:
  dense_layers: null
  moe_layers:
    if: mlp_layer_types.stated
    then: {key: mlp_layer_types.item, is: sparse}
    else: layer >= first_k_dense_replace
  latent_attention.chosen_keys: index_topk
  indexer.chosen_keys: index_topk
  indexer.heads: index_n_heads
  indexer.head_size: index_head_dim
layer:
  parts: [norm, indexer, latent_attention, norm, ffn]
aliases: {n_routed_experts: [num_experts, num_local_experts]}
defaults:
  n_group: 8
  topk_group: 4
  index_topk: 2048
  index_n_heads: 64
  index_head_dim: 128
