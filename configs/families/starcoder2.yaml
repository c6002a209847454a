base: transformer
fields: {gated_mlp: false, activation: gelu, norm: layer}
read:
  qkv_bias: use_bias
  proj_bias: use_bias
  mlp_bias: use_bias
  sliding_window: sliding_window
  hidden_dropout: residual_dropout
defaults:
  hidden_size: 3072
  intermediate_size: 12288
  num_hidden_layers: 30
  num_attention_heads: 24
  num_key_value_heads: 2
  vocab_size: 49152
  use_bias: true
  tie_word_embeddings: true
