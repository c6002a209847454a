base: minimax_m2
fields: {norm: rms_fp32, qk_norm: head, activation: clamped_quick_gelu, fused_gate: true}
read:
  activation: null
  ffn: dense_intermediate_size
  shared_experts: shared_intermediate_size / intermediate_size
  moe_layers:
    if: mlp_layer_types.stated
    then: {key: mlp_layer_types.item, is: sparse}
    else: [moe_layer_freq.item, 1]
  block_indexer.groups: index_n_heads
  block_indexer.head_size: index_head_dim
  block_indexer.block_size: index_block_size
  block_indexer.chosen_blocks: index_topk_blocks
layer:
  parts:
    - norm
    - if: is_sparse
      then: [block_indexer, {attention: {chosen_keys: index_topk_blocks * index_block_size}}]
      else: attention
    - [norm, ffn]
derived:
  is_sparse:
    if: layer_types.stated
    then: {key: layer_types.item, is: minimax_m3_sparse}
    else: sparse_attention_config.sparse_attention_freq.item
aliases:
  index_n_heads: [sparse_attention_config.sparse_num_index_heads]
  index_head_dim: [sparse_attention_config.sparse_index_dim]
  index_block_size: [sparse_attention_config.sparse_block_size]
  index_topk_blocks: [sparse_attention_config.sparse_topk_blocks]
defaults:
  hidden_size: 6144
  intermediate_size: 3072
  dense_intermediate_size: 12288
  shared_intermediate_size: 3072
  num_hidden_layers: 60
  num_attention_heads: 64
  num_key_value_heads: 4
  num_local_experts: 128
  num_experts_per_tok: 4
  index_n_heads: 4
  index_head_dim: 128
  index_block_size: 128
  index_topk_blocks: 16
