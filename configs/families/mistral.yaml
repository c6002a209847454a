base: llama
read: {qkv_bias: null, proj_bias: null, mlp_bias: null, sliding_window: sliding_window}
defaults:
  hidden_size: 4096
  intermediate_size: 14336
  num_hidden_layers: 32
  num_attention_heads: 32
  num_key_value_heads: 8
  vocab_size: 32000
  sliding_window: 4096
