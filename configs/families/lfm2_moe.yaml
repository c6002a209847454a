base: lfm2
fields: {experts.scores: narrow}
read:
  ffn: intermediate_size
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  dense_layers: num_dense_layers
  normalize_top_k: norm_topk_prob
aliases: {intermediate_size: null}
defaults:
  hidden_size: 2048
  intermediate_size: 7168
  moe_intermediate_size: 1792
  num_dense_layers: 2
  num_experts: 32
  num_experts_per_tok: 4
  norm_topk_prob: true
