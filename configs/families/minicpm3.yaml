base: youtu
read: {mlp_bias: mlp_bias}
defaults:
  hidden_size: 2560
  intermediate_size: 6400
  num_hidden_layers: 62
  num_attention_heads: 40
  num_key_value_heads: 40
  vocab_size: 73448
  kv_lora_rank: 256
  q_lora_rank: 768
  qk_nope_head_dim: 64
  qk_rope_head_dim: 32
  v_head_dim: null
