base: transformer
fields:
  gated_mlp: true
  norm: layer_unbiased
  fused_qkv: true
  fused_expert_gate: false
  normalize_top_k: true
  experts.scores: narrow
read:
  layers: n_layers
  hidden: d_model
  heads: n_heads
  kv_heads: [attn_config.kv_n_heads, 1]
  head_dim: null
  ffn: [ffn_config.ffn_hidden_size, 3584]
  activation: ffn_config.ffn_act_fn.name
  attention_dropout: attn_config.attn_pdrop
  hidden_dropout: resid_pdrop
  experts: [ffn_config.moe_num_experts, 4]
  top_k: [ffn_config.moe_top_k, 1]
  moe_kernel: loop
aliases: {n_layers: [num_hidden_layers], d_model: [hidden_size], n_heads: [num_attention_heads]}
unmodelled:
  attn_config.clip_qkv: what the clamp keeps (adds memory)
  ffn_config.moe_jitter_eps: the noise that the router's input keeps (adds memory)
assumptions:
  1: transformers has no grouped kernel for this model, so the experts run in a loop unless moe_kernel is set
defaults: {d_model: 2048, n_layers: 24, n_heads: 16, vocab_size: 32000, tie_word_embeddings: false}
