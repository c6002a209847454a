# What `memest hooks check` runs a plugin on: each strategy on each model, under each runtime.
base: {memest: 1, layers: 16, hidden: 2048, heads: 16, ffn: 8192, vocab: 32000, seq: 2048}
models:
  - {kv_heads: 4, experts: 1, kv_lora_rank: 0}
  - {experts: 16, top_k: 2, moe_ffn: 1024, shared_experts: 1, dense_layers: 1, kv_lora_rank: 256,
     q_lora_rank: 512, mtp_layers: 1}
strategies:
  - {}
  - {tp: 2, sequence_parallel: true, dp: 4, sharding: zero1, micro_batch: 2}
  - {pp: 4, vpp: 2, micro_batches: 8, full_recompute: 1, recompute: selective}
  - {pp: 2, micro_batches: 4, cp: 2, dp: 2, ep: 2, seq: 8192, recompute: full}
