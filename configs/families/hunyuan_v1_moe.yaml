base: hunyuan_v1_dense
fields: {shared_experts: 1, router_fp32: true, normalize_top_k: true, routing_weight_bytes: 4}
read: {experts: num_experts.item, top_k: moe_topk.item, moe_ffn: intermediate_size}
layer: {experts: num_experts.item, top_k: moe_topk.item}
aliases: {num_experts: [num_local_experts], moe_topk: [num_experts_per_tok]}
defaults: {num_experts: 1, moe_topk: 1}
