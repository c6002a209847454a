base: llama
fields: {norm: rms_fp32}
read: {proj_bias: null}
refused:
  num_attention_heads * head_dim - hidden_size: >-
    this model runs only where num_attention_heads x head_dim is hidden_size; correct one of them
defaults:
  hidden_size: 2560
  intermediate_size: 7040
  num_hidden_layers: 24
  num_attention_heads: 20
  num_key_value_heads: 20
  vocab_size: 48000
  head_dim: 128
