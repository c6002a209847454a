base: mistral
read:
  mlp_bias: mlp_bias
  sliding_layers: [layer_types, layer % 4]
defaults:
  hidden_size: 6144
  intermediate_size: 21504
  num_hidden_layers: 64
  num_attention_heads: 48
  vocab_size: 128256
  head_dim: 128
  sliding_window: 8192
