base: llama
read: {proj_bias: attention_out_bias, hidden_dropout: residual_dropout}
defaults:
  intermediate_size: 27648
  num_hidden_layers: 64
  num_attention_heads: 80
  num_key_value_heads: 8
  vocab_size: 155136
  head_dim: 128
  attention_bias: true
  residual_dropout: 0.1
