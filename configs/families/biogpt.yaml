base: transformer
fields:
  gated_mlp: false
  activation: gelu
  norm: layer
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  rotary_fraction: 0
read:
  kv_heads: field.heads
  head_dim: null
  learned_positions: max_position_embeddings + 2
  attention_dropout: attention_probs_dropout_prob
  hidden_dropout: hidden_dropout_prob
  softmax_bytes: 2
unmodelled:
  activation_dropout: the mask of the MLP's inner dropout (adds memory)
  layerdrop: every layer is priced as run (saves memory)
defaults:
  hidden_size: 1024
  intermediate_size: 4096
  num_hidden_layers: 24
  num_attention_heads: 16
  vocab_size: 42384
  max_position_embeddings: 1024
  attention_probs_dropout_prob: 0.1
  hidden_dropout_prob: 0.1
  tie_word_embeddings: true
