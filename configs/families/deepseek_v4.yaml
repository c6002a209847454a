base: llama
fields: {activation: clamped_silu, normalize_top_k: true, shared_experts: 1, indexer.keys: compressed}
read:
  qkv_bias: null
  proj_bias: null
  mlp_bias: null
  activation: null
  kv_heads: 1
  ffn: moe_intermediate_size
  attention: eager  # sdpa has no sinks
  q_lora_rank: q_lora_rank
  rotary_fraction: [partial_rotary_factor, qk_rope_head_dim / head_dim, 0.125]
  sliding_window: sliding_window
  residual_streams: hc_mult
  experts: n_routed_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  # The root of a softplus keeps the logits and the scores, which together are as wide as fp32.
  experts.scores: {if: {key: scoring_func, is: sigmoid}, then: narrow}
  hyper_connection.iterations: hc_sinkhorn_iters
  compressed_attention.groups: o_groups
  compressed_attention.group_width: o_lora_rank
  indexer.chosen_keys: index_topk
  indexer.heads: index_n_heads
  indexer.head_size: index_head_dim
  indexer.tokens_per_key: compress_rate_csa
layer:
  parts:
    - [{hyper_connection: {step: first}}, norm]
    - if: is_sparse
      then:
        - indexer
        - compressed_attention: {tokens_per_key: compress_rate_csa, overlaps: true, chosen_keys: index_topk}
      else:
        if: is_window_only
        then: compressed_attention
        else: {compressed_attention: {tokens_per_key: compress_rate_hca}}
    - [{hyper_connection: {step: write}}, {hyper_connection: {step: read}}, norm, ffn]
    - {if: is_hashed, then: hash_routing}
    - {if: mlp_bias, then: {weights: {count: 2 * moe_intermediate_size + hidden_size}}}  # the shared expert's
    - hyper_connection: {step: write}
ends:
  output: [{hyper_connection: {step: collapse}}]
derived:
  compress_rate_csa: [compress_rates.compressed_sparse_attention, 4]
  compress_rate_hca: [compress_rates.heavily_compressed_attention, 128]
  is_sparse:
    - {if: layer_types.stated, then: {key: layer_types.item, is: compressed_sparse_attention}}
    - compress_ratios.item == 4
    - (layer > 1) * (layer % 2)
  is_window_only:
    if: layer_types.stated
    then: {key: layer_types.item, is: sliding_attention}
    else: compress_ratios.item == 0
  is_hashed:
    if: mlp_layer_types.stated
    then: {key: mlp_layer_types.item, is: hash_moe}
    else: layer < num_hash_layers
aliases: {n_routed_experts: [num_local_experts], moe_intermediate_size: [intermediate_size]}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults:
  num_hidden_layers: 43
  num_attention_heads: 64
  vocab_size: 129280
  head_dim: 512
  q_lora_rank: 1024
  sliding_window: 128
  o_groups: 8
  o_lora_rank: 1024
  hc_mult: 4
  hc_sinkhorn_iters: 20
  n_routed_experts: 256
  num_experts_per_tok: 6
  moe_intermediate_size: 2048
  num_hash_layers: 3
  index_topk: 512
  index_n_heads: 64
  index_head_dim: 128
