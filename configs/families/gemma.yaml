base: llama
fields: {activation: gelu, norm: rms_fp32, tie_embeddings: true}
read: {mlp_bias: null}
unmodelled: {use_bidirectional_attention: attention is priced as causal}
defaults:
  hidden_size: 3072
  intermediate_size: 24576
  num_hidden_layers: 28
  num_attention_heads: 16
  num_key_value_heads: 16
  vocab_size: 256000
  head_dim: 256
  tie_word_embeddings: true
