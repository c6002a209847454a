base: deepseek_v3
fields: {router_fp32: true, routing_weight_bytes: 4}
read:
  dense_layers: null
  expert_groups: null
  top_groups: null
  moe_layers: {if: mlp_layer_types.stated, then: {key: mlp_layer_types.item, is: sparse}, else: layer}
defaults:
  hidden_size: 2048
  intermediate_size: 10240
  num_hidden_layers: 47
  num_attention_heads: 20
  num_key_value_heads: 20
  vocab_size: 154880
  q_lora_rank: 768
  qk_nope_head_dim: 192
  v_head_dim: 256
  n_routed_experts: 64
  num_experts_per_tok: 4
  moe_intermediate_size: 1536
