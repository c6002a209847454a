base: llama
fields: {qk_norm: head, router_fp32: true, normalize_top_k: true, routing_weight_bytes: 4}
read:
  experts: num_experts
  top_k: num_experts_per_tok
  moe_ffn: moe_intermediate_size
  shared_experts: num_shared_experts
  moe_layers: {if: mlp_layer_types.stated, then: {key: mlp_layer_types.item, is: sparse}, else: layer}
aliases: {num_experts: [num_local_experts]}
unmodelled: {mlp_bias: the routed experts are priced with biases too (saves memory)}
defaults:
  intermediate_size: 13312
  num_hidden_layers: 80
  num_attention_heads: 64
  num_key_value_heads: 8
  vocab_size: 120832
  head_dim: 128
  num_experts: 192
  num_experts_per_tok: 8
  moe_intermediate_size: 1536
  num_shared_experts: 1
