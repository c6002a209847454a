base: llama
fields: {qkv_bias: true}
read:
  qkv_bias: null
  proj_bias: null
  mlp_bias: null
  sliding_window: sliding_window * use_sliding_window
  sliding_layers: [layer_types, "max(0, layer + 1 - max_window_layers)"]
defaults:
  hidden_size: 4096
  intermediate_size: 22016
  num_hidden_layers: 32
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 151936
  sliding_window: 4096
  max_window_layers: 28
