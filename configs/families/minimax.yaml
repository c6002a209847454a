base: mistral
fields: {normalize_top_k: true, routing_weight_bytes: 4}
read:
  experts: num_local_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
  lightning_attention.block: block_size
layer:
  parts: [norm, {if: is_linear, then: lightning_attention, else: attention}, norm, ffn]
derived:
  is_linear:
    - {if: layer_types.count, then: {key: layer_types.item, is: linear_attention}}
    - layer % 2
aliases: {num_local_experts: [num_experts]}
defaults: {sliding_window: null, num_local_experts: 8, num_experts_per_tok: 2, block_size: 256}
