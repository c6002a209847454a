base: gpt2
fields:
  learned_positions: 0
  norms_per_layer: 1
  parallel_residual: true
  qkv_bias: false
  proj_bias: false
  fused_qkv: false
  output_bias: true
  attention.rotary: interleaved
read:
  learned_positions: null
  rotary_fraction: rotary_dim * n_head / n_embd
  attention: eager
  softmax_bytes: null
layer:
  parts:
    - [norm, {constants: {bytes: 4 * n_positions * rotary_dim}}]  # its sines and cosines
    - [{eager_copies: {wide_keys: true}}, attention, mlp]
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults:
  n_layer: 28
  n_embd: 4096
  n_head: 16
  n_positions: 2048
  vocab_size: 50400
  rotary_dim: 64
  attn_pdrop: 0
  resid_pdrop: 0
  tie_word_embeddings: false
