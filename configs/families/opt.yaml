base: transformer
fields: {gated_mlp: false, activation: relu, norm: layer, rotary_fraction: 0}
read:
  kv_heads: field.heads
  head_dim: null
  ffn: ffn_dim
  embedding_width: {if: word_embed_proj_dim - hidden_size, then: word_embed_proj_dim}
  learned_positions: max_position_embeddings + 2
  activation: activation_function
  qkv_bias: enable_bias
  proj_bias: enable_bias
  mlp_bias: enable_bias
  post_norm: 1 - do_layer_norm_before
  final_norm: do_layer_norm_before * (1 - _remove_final_layer_norm)
  hidden_dropout: dropout
unmodelled:
  1 - layer_norm_elementwise_affine: layer_norm_elementwise_affine is off, but the norms' weights are counted (saves memory)
  layerdrop: every layer is priced as run (saves memory)
defaults:
  hidden_size: 768
  ffn_dim: 3072
  num_hidden_layers: 12
  num_attention_heads: 12
  vocab_size: 50272
  max_position_embeddings: 2048
  do_layer_norm_before: true
  _remove_final_layer_norm: false
  enable_bias: true
  dropout: 0.1
  tie_word_embeddings: true
