# torchtitan, uncompiled. Its models are eager PyTorch too, so it starts from that runtime.
base: transformers
rules: torchtitan
degrees: [tp, pp, cp, ep]
recompute_modes: [none, selective, full]
sharding_groups: [[zero1, zero2, zero3]]
unmeasured: null
remedies: null
lighter_training: null
validation: indicative only; the pool is fitted to published runs, which were used in development; see docs/accuracy.md

# DTensor's collectives are asynchronous, and gradients are reduced in fp32.
pool_slack: {largest_tensor: [0.3, 0.6, 1.3], state_buffers: [0, 1.5, 2], tp: [0, 0.06, 0.1], small_blocks: 0}

defaults:
  precision: amp_bf16
  sharding: fsdp
  fsdp_wraps_ends: true
  sequence_parallel: true
  replicate_vocab: false
  fused_norm: true
  fused_expert_gate: false
  recompute_ops: [all_but_matmuls]
