base: llama
fields: {norm: layer_fp32, norms_per_layer: 1, parallel_residual: true, tie_embeddings: true}
read:
  mlp_bias: null
  qk_norm: {if: use_qk_norm, then: full}  # each head has weights of its own
defaults:
  hidden_size: 8192
  intermediate_size: 22528
  num_hidden_layers: 40
  num_attention_heads: 64
  vocab_size: 256000
  tie_word_embeddings: true
