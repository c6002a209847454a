base: llama
read:
  head_dim: null  # a saved config holds the rotated part there
  mlp_bias: null
  kv_lora_rank: kv_lora_rank
  q_lora_rank: [q_lora_rank, 0]
  qk_nope_head_dim: qk_nope_head_dim
  qk_rope_head_dim: qk_rope_head_dim
  v_head_dim: [v_head_dim, hidden_size // num_attention_heads]
defaults:
  hidden_size: 2048
  intermediate_size: 6144
  num_attention_heads: 16
  num_key_value_heads: 16
  vocab_size: 128256
  tie_word_embeddings: true
  kv_lora_rank: 512
  q_lora_rank: 1536
  qk_nope_head_dim: 128
  qk_rope_head_dim: 64
  v_head_dim: 128
