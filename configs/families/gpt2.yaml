base: transformer
fields:
  gated_mlp: false
  activation: gelu_new
  norm: layer
  tie_embeddings: true
  learned_positions: 1024
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  fused_qkv: true
read:
  layers: n_layer
  hidden: n_embd
  heads: n_head
  kv_heads: field.heads
  head_dim: null
  ffn: [n_inner, 4 * n_embd]
  learned_positions: n_positions
  rotary_fraction: 0
  activation: activation_function
  attention_dropout: attn_pdrop
  hidden_dropout: resid_pdrop
  softmax_bytes: {if: reorder_and_upcast_attn, then: 4, else: 2}
aliases:
  n_layer: [num_hidden_layers]
  n_embd: [hidden_size]
  n_head: [num_attention_heads]
  n_positions: [max_position_embeddings]
defaults:
  n_layer: 12
  n_embd: 768
  n_head: 12
  n_positions: 1024
  vocab_size: 50257
  attn_pdrop: 0.1
  resid_pdrop: 0.1
  tie_word_embeddings: true
