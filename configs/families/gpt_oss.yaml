base: mixtral
fields: {norm: rms_fp32, attention_sinks: true, mlp_bias: true, router_bias: true, activation: clamped_quick_gelu, experts.scores: chosen}
read:
  qkv_bias: attention_bias
  proj_bias: attention_bias
  activation: null
  sliding_layers: [layer_types, (layer + 1) % 2]
  attention: eager  # sdpa has no sinks
  softmax_bytes: 2
  router_jitter: null
  router_aux_loss: null
unmodelled: {output_router_logits: what the auxiliary loss keeps (adds memory)}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults:
  hidden_size: 2880
  intermediate_size: 2880
  num_hidden_layers: 36
  num_attention_heads: 64
  num_key_value_heads: 8
  vocab_size: 201088
  head_dim: 64
  attention_bias: true
  sliding_window: 128
  num_local_experts: 128
  num_experts_per_tok: 4
