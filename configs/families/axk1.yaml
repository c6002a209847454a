base: deepseek_v3
fields: {router_fp32: true, routing_weight_bytes: 4}
read: {expert_groups: null, top_groups: null}
layer:
  parts: [norm, latent_attention, norm, ffn, {if: layer >= first_k_dense_replace, then: norm}]
defaults:
  num_attention_heads: 64
  num_key_value_heads: 64
  vocab_size: 163840
  n_routed_experts: 192
  first_k_dense_replace: 1
