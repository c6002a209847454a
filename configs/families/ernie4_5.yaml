base: llama
fields: {tie_embeddings: true, attention.rotary: interleaved_fp32}
read: {qkv_bias: use_bias, proj_bias: use_bias, mlp_bias: use_bias}
defaults:
  hidden_size: 1024
  intermediate_size: 3072
  num_hidden_layers: 18
  num_attention_heads: 16
  num_key_value_heads: 2
  vocab_size: 103424
  head_dim: 128
  tie_word_embeddings: true
