base: qwen3_5_moe_text
fields: {final_norm: false}
read:
  normalize_top_k: norm_topk_prob
  residual_streams: hc_count
  gated_streams.rank: hc_lowrank
  delta_net.gate: [output_gate_type, hidden_act]
  attention.chosen_keys: indexer_budget
  qsa_indexer.heads: indexer_n_heads
  qsa_indexer.head_size: indexer_head_dim
  qsa_indexer.block: indexer_compress_ratio
layer:
  parts:
    - if: ple_layer_ids.from_1
      then:
        ngram_embedding:
          width: [ple_embed_dim, hidden_size]
          longest: ngram_size
          heads: heads_per_ngram
          rows: ngram_vocab_size_base
          rows_multiple: make_ngram_vocab_size_divisible_by
          conv: ple_conv_kernel_size
          listed_as: layer + 1
    - gated_streams
    - if: is_linear
      then: delta_net
      else: [{if: indexer_n_heads, then: qsa_indexer}, attention]
    - gated_streams: {step: {word: write}}
    - [gated_streams, ffn]
    - gated_streams: {step: {word: write}}
ends:
  output: [{gated_streams: {step: {word: merge}}}]
defaults:
  partial_rotary_factor: 1
  num_experts: 512
  num_experts_per_tok: 10
  norm_topk_prob: true
  hc_count: 4
  hc_lowrank: 320
  ngram_size: 3
  heads_per_ngram: 8
  ngram_vocab_size_base: 20000000
  make_ngram_vocab_size_divisible_by: 128
  ple_conv_kernel_size: 4
