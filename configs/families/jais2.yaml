base: arcee
fields: {norm: layer}
defaults:
  hidden_size: 3328
  intermediate_size: 26624
  num_attention_heads: 26
  vocab_size: 150272
  attention_bias: true
  mlp_bias: true
