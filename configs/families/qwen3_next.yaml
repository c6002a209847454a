base: qwen3_5_moe_text
read:
  ffn: intermediate_size
  normalize_top_k: norm_topk_prob
  delta_net.input_matrices: {word: two}
  moe_layers:
    if: mlp_only_layers
    then: 0
    else: {if: (layer + 1) % decoder_sparse_step, then: 0, else: num_experts > 0}
defaults:
  intermediate_size: 5632
  num_hidden_layers: 48
  vocab_size: 151936
  num_experts: 512
  num_experts_per_tok: 10
  decoder_sparse_step: 1
  norm_topk_prob: true
