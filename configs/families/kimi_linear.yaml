base: deepseek_v3
fields: {router_fp32: true, routing_weight_bytes: 4, rotary_fraction: 0}
read:
  tie_embeddings: null  # transformers never ties them
  dense_layers: null
  expert_groups: null
  top_groups: null
  moe_layers:
    if: mlp_layer_types.count
    then: {key: mlp_layer_types.item, is: sparse}
    else: layer >= first_k_dense_replace
  kda.heads: [linear_attn_config.num_heads, linear_num_heads]
  kda.head_size: [linear_attn_config.head_dim, linear_head_dim]
  kda.conv: [linear_attn_config.short_conv_kernel_size, linear_conv_kernel_dim]
layer:
  parts: [norm, {if: is_linear, then: kda, else: attention}, norm, ffn]
derived:
  is_linear:
    - {if: layer_types.count, then: {key: layer_types.item, is: linear_attention mamba conv}}
    - {if: linear_attn_config.full_attn_layers.stated, then: linear_attn_config.kda_layers.from_1}
    - (layer == 0) + layer % 4 > 0
aliases:
  n_routed_experts: [num_experts, num_local_experts]
  num_experts_per_tok: [num_experts_per_token]
  n_shared_experts: [num_shared_experts]
  norm_topk_prob: [moe_renormalize]
defaults:
  hidden_size: 2304
  intermediate_size: 9216
  num_hidden_layers: 27
  num_attention_heads: 32
  num_key_value_heads: 32
  vocab_size: 163840
  q_lora_rank: null
  moe_intermediate_size: 1024
  first_k_dense_replace: 1
  linear_num_heads: 32
  linear_head_dim: 128
  linear_conv_kernel_dim: 4
