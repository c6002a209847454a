base: transformer
fields: {gated_mlp: false, activation: gelu, norm: layer_unbiased, fused_qkv: true, rotary_fraction: 0}
read:
  layers: n_layers
  hidden: d_model
  heads: n_heads
  kv_heads: field.heads
  head_dim: null
  ffn: 4 * d_model  # transformers ignores expansion_ratio
  activation: null
  attention_dropout: attn_config.attn_pdrop
  hidden_dropout: attn_config.attn_pdrop
  attention: eager
aliases: {n_layers: [num_hidden_layers], d_model: [hidden_size], n_heads: [num_attention_heads]}
unmodelled: {attn_config.clip_qkv: what the clamp keeps (adds memory)}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults: {d_model: 2048, n_layers: 24, n_heads: 16, vocab_size: 50368, tie_word_embeddings: true}
