base: glm4v_text
read: {head_dim: head_dim, qkv_bias: false}
defaults:
  hidden_size: 1024
  intermediate_size: 4096
  num_hidden_layers: 16
  num_attention_heads: 16
  num_key_value_heads: 8
  vocab_size: 59392
  head_dim: null
