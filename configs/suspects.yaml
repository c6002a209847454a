# Where a run used more than its job would, `diagnose` tries each of these, and longer sequences and
# larger micro-batches. Each is a setting that a tool may drop, or that a person may forget to state.
suspects:
  - {recompute: none}
  - {precision: fp32}
  - {precision: amp_bf16}
  - {precision: mixed_bf16}
  - {attention: eager}
  - {loss: unfused}
  - {sharding: none}
  - {quantize: none}
  - {lora_rank: 0, quantize: none}
  - {optimizer: adamw}
  - {offload_optimizer: false, offload_params: false}
