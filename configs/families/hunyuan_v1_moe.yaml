base: hunyuan_v1_dense
fields:
  shared_experts: 1
  router_fp32: true
  normalize_top_k: true
  routing_weight_bytes: 4
  experts.shared_first: true
read: {experts: num_experts, top_k: moe_topk.item, moe_ffn: intermediate_size}
layer:
  top_k: moe_topk.item
  # A lone expert still has its router, and the shared MLP beside it.
  parts: {if: num_experts == 1, then: [norm, attention, norm, mlp, {linear: {outputs: 1}}, mlp]}
aliases: {num_experts: [num_local_experts], moe_topk: [num_experts_per_tok]}
defaults: {num_experts: 1, moe_topk: 1}
