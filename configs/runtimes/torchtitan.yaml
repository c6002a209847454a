# torchtitan, uncompiled. Its models are eager PyTorch too, so it starts from that runtime.
base: transformers
rules: torchtitan
degrees: [tp, pp, cp, ep]
recompute_modes: [none, selective, full]
sharding_groups: [[zero1, zero2, zero3]]
unmeasured: null
remedies: null
lighter_training: null
validation: indicative only; the pool is fitted to two published Llama 3 8B runs

# The pool over the peak, less one: 0.22 on 8 GPUs and 0.18 on 128, in the two uncompiled Llama 3 8B
# runs of torchtitan's published benchmarks, taking memest's own figure for the peak. The likely
# figure is their mean, so those runs are no independent check of it.
pool_slack:
  plain: [0.05, 0.20, 0.24]

defaults:
  precision: amp_bf16
  sharding: fsdp
  fsdp_wraps_ends: true
  sequence_parallel: true
  replicate_vocab: false
  fused_norm: true
  fused_expert_gate: false
  recompute_ops: [all_but_matmuls]
