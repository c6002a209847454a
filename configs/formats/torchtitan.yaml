description: torchtitan's TOML
runtime: torchtitan
overrides: true
read:
  seq: {key: training.seq_len, default: 2048}
  balanced_routing: [debug.moe_force_load_balance, training.debug_moe_force_load_balance]
sections:
  degrees:
    at: [parallelism, training, experimental]  # In 2024 they were in the last two.
    read:
      tp: {key: tensor_parallel_degree, default: 1}
      pp: {key: pipeline_parallel_degree, default: 1}
      cp: {key: context_parallel_degree, default: 1}
      ep: {key: expert_parallel_degree, default: 1}
      # Its alltoall passes blocks of keys and values round a ring; it does not exchange heads.
      cp_algorithm: {key: context_parallel_rotate_method, default: allgather, cases: {allgather: all_gather, alltoall: ring}}
      replicate_vocab: {if: disable_loss_parallel, then: true}
      moe_dispatcher: {key: expert_parallel_comm_backend, cases: {standard: null}, else: fused}
    unmodelled:
      - {key: disable_loss_parallel, note: "under tp the logits are whole, as priced, but the two matrices stay split (saves memory)"}
      - enable_async_tensor_parallel: its symmetric memory (adds memory)
        enable_compiled_autograd: backward is priced uncompiled
    harmless: context_parallel_load_balancer
  model:
    at: model
    unmodelled: {converters: &unconverted "the layers are priced unconverted, in the compute type"}
    harmless: "*_path print_after_conversion"
  optimizer:
    at: optimizer
    unmodelled: {early_step_in_backward: gradients are priced as kept to the update (saves memory)}
    harmless: lr beta* eps weight_decay
unmodelled:
  float8.enable_float8_linear: *unconverted
  validation.enable, validation.enabled: only a training step is priced
  fault_tolerance.enable: torchft's copies and buffers (adds memory)
harmless:
  compile: backend
  training: dataset* dataloader *steps max_norm gc_* seed deterministic
  experimental: custom_args_module
  activation_checkpoint: memory_budget visualize_* early_stop preserve_rng_state determinism_check debug
  .: job profiling metrics lr_scheduler checkpoint comm memory_estimation quantize mx float8 validation fault_tolerance debug
