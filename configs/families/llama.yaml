# The block that most families vary: gated MLP, RMSNorm, rotary positions, no biases.
base: transformer
fields:
  gated_mlp: true
  activation: silu
  norm: rms
  tie_embeddings: false
read: {qkv_bias: attention_bias, proj_bias: attention_bias, mlp_bias: mlp_bias}
defaults:
  hidden_size: 4096
  intermediate_size: 11008
  num_hidden_layers: 32
  num_attention_heads: 32
  vocab_size: 32000
  tie_word_embeddings: false
