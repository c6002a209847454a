base: llama
fields:
  norm: rms_fp32
  norms_per_layer: 4
  qk_norm: head
  attention.output_gate: separate
  normalize_top_k: true
  routing_weight_bytes: 4
  experts.balancing_weights: true
read:
  mlp_bias: null
  sliding_window: sliding_window
  sliding_layers: [layer_types, (layer + 1) % global_attn_every_n_layers]
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  shared_experts: num_shared_experts
  dense_layers: num_dense_layers
defaults:
  hidden_size: 2048
  intermediate_size: 6144
  num_attention_heads: 16
  vocab_size: 200192
  head_dim: 128
  sliding_window: 1024
  global_attn_every_n_layers: 4
  num_experts: 64
  num_experts_per_tok: 6
  moe_intermediate_size: 1408
  num_shared_experts: 2
  num_dense_layers: 1
