base: deepseek_v32
layer:
  parts: [norm, {if: has_indexer, then: indexer}, latent_attention, norm, ffn]
derived:
  # The other layers reuse the last indexer's choice.
  has_indexer:
    - {if: indexer_types.stated, then: {key: indexer_types.item, is: full}}
    - {if: index_topk_pattern.stated, then: {key: index_topk_pattern.item, is: F full}}
    - max(layer - index_skip_topk_offset + 1, 0) % max(index_topk_freq, 1) == 0
defaults:
  hidden_size: 6144
  intermediate_size: 12288
  num_hidden_layers: 78
  num_attention_heads: 64
  num_key_value_heads: 64
  vocab_size: 154880
  q_lora_rank: 2048
  qk_nope_head_dim: 192
  v_head_dim: 256
  n_group: 1
  topk_group: 1
  index_n_heads: 32
  index_topk_freq: 1
  index_skip_topk_offset: 2
