base: glm4_moe
read:
  proj_bias: attention_bias
  qk_norm: head
  rotary_fraction: null
  rotary_joined: null
  sliding_window: sliding_window
  sliding_layers: [layer_types, layer >= max_window_layers]
defaults:
  hidden_size: 4608
  num_hidden_layers: 62
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 152064
  sliding_window: 4096
  max_window_layers: 62
  n_routed_experts: null
  num_experts_per_tok: null
  n_shared_experts: null
  first_k_dense_replace: 0
  norm_topk_prob: false
