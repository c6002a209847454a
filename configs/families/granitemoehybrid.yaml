base: mamba2_hybrid
fields: {fused_gate: true, experts.scores: chosen}
read:
  mlp_bias: null
  rotary_fraction: {if: {key: position_embedding_type, is: rope}, then: 1, else: 0}
  ffn: shared_intermediate_size  # without experts, the shared MLP stands alone
  experts: num_local_experts
  top_k: {if: num_local_experts, then: num_experts_per_tok}
  moe_ffn: {if: num_local_experts, then: intermediate_size}
  shared_experts: {if: num_local_experts, then: shared_intermediate_size / intermediate_size}
layer:
  parts:
    - norm
    - {if: {key: layer_types.item, is: attention full_attention}, then: attention, else: mamba2}
    - [norm, ffn]
aliases: {layer_types: [layers_block_type]}
unmodelled:
  num_local_experts == 1: a lone routed expert is not counted (adds memory)
defaults: {num_local_experts: 8, num_experts_per_tok: 2, shared_intermediate_size: 1024}
