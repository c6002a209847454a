description: DeepSpeed's JSON, laid over a model's file
fields: {runtime: transformers}
unset: auto
read:
  zero_reduce_bucket: zero_optimization.reduce_bucket_size
  zero_overlap: zero_optimization.overlap_comm
  zero_contiguous: zero_optimization.contiguous_gradients
  zero_prefetch: [zero_optimization.stage3_prefetch_bucket_size, zero_optimization.prefetch_bucket_size]
  zero_persistence: [zero_optimization.stage3_param_persistence_threshold, zero_optimization.param_persistence_threshold]
  zero_max_live: [zero_optimization.stage3_max_live_parameters, zero_optimization.max_live_parameters]
  zero_reuse_distance: [zero_optimization.stage3_max_reuse_distance, zero_optimization.max_reuse_distance]
  zero_sub_group: zero_optimization.sub_group_size
  master_bytes: {if: [bf16.bf16_master_weights_and_grads, fp16.fp16_master_weights_and_grads], then: 2}
  moment_bytes: {if: bf16.bf16_optimizer_states, then: 2}
  gradient_bytes: data_types.grad_accum_dtype.bytes
  tp: [{if: tensor_parallel.autotp_size, then: tensor_parallel.autotp_size}, tensor_parallel.tp.tp_size]
  global_batch: train_batch_size
  micro_batch: train_micro_batch_size_per_gpu
  micro_batches: gradient_accumulation_steps
  split_checkpoints: activation_checkpointing.partition_activations
  optimizer:
    key: optimizer.type
    cases:
      sgd: {if: optimizer.params.momentum > 0, then: {word: sgd}, else: {word: sgd_no_momentum}}
      "*lion *adagrad": sgd  # Each keeps one value for a weight.
      muon: muon
      adam adamw fusedadam *cpuadam muadam muadamw:
        if: optimizer.params.torch_adam
        then: {if: optimizer.params.amsgrad, then: {word: amsgrad}, else: {word: adamw_foreach}}
        else: {word: adamw}
    else: {word: adamw, note: priced as AdamW}
  offload_optimizer:
    - {key: zero_optimization.offload_optimizer.device, cases: &devices {none: false, cpu nvme: true}}
    - zero_optimization.cpu_offload
  offload_params:
    - {key: zero_optimization.offload_param.device, cases: *devices}
    - zero_optimization.cpu_offload_params
    - zero_optimization.cpu_offload_param
  offload_fraction: zero_optimization.offload_optimizer.ratio
  dp_shard: {if: zero_optimization.mics_shard_size > 0, then: zero_optimization.mics_shard_size}
paste:
  sharding=zero1: {zero_optimization.stage: 1}
  sharding=zero2: {zero_optimization.stage: 2}
  sharding=zero3: {zero_optimization.stage: 3}
  offload_optimizer=true: {zero_optimization.offload_optimizer.device: cpu}
  offload_params=true: {zero_optimization.offload_param.device: cpu}
sections:
  stated_batch:
    if: train_micro_batch_size_per_gpu.stated
    paste: {micro_batch: {train_micro_batch_size_per_gpu: field.micro_batch}}
  stated_accumulation:
    if: gradient_accumulation_steps.stated
    paste: {micro_batches: {gradient_accumulation_steps: field.micro_batches}}
  stage3:
    if: {key: zero_optimization.stage, cases: {3 auto: true}, else: false}
    unmodelled:
      - key: zero_optimization.zero_hpz_partition_size
        if: zero_optimization.zero_hpz_partition_size > 1
        note: a second copy of the weights, shared out over this many ranks (adds memory)
unmodelled:
  - zero_optimization.zero_quantized_weights, zero_optimization.zero_quantized_nontrainable_weights, zero_optimization.zero_quantized_gradients, zero_optimization.zeropp_loco_param:
      priced without quantisation
    zero_optimization.zenflow: the state of the gradients that are updated on the device
    zero_optimization.stage3_model_persistence_threshold, zero_optimization.model_persistence_threshold, zero_optimization.stage3_module_granularity_threshold, zero_optimization.leaf_module:
      weights are priced as gathered, or kept whole, tensor by tensor
  - {key: communication_data_type, if: communication_data_type.bytes > 2, note: a copy of the reduce bucket in this type (adds memory)}
  - key: bf16.check_grad_overflow
    if: {key: bf16.check_grad_overflow, is: false}
    note: stages 1 and 2 are priced with the check (saves memory)
  - key: optimizer.params.amsgrad
    if: {if: optimizer.params.torch_adam, then: false, else: optimizer.params.amsgrad}
    note: DeepSpeed's own Adam has no AMSGrad; set torch_adam too
  - activation_checkpointing.cpu_checkpointing, activation_checkpointing.contiguous_memory_optimization:
      kept inputs are priced as separate tensors on the device
    amp, compile, pipeline, hybrid_engine, compression_training, elasticity: priced without it
    sparse_attention, sparse_gradients, weight_quantization, data_efficiency: priced without it
    curriculum_learning, progressive_layer_drop, sequence_parallel_size: priced without it
assumptions:
  - if: activation_checkpointing
    note: activation_checkpointing does not turn checkpointing on; if the script does, pass --recompute full
  - {if: {key: zero_optimization.offload_optimizer.device, is: nvme}, note: &nvme host_bytes includes what goes to NVMe}
  - {if: {key: zero_optimization.offload_param.device, is: nvme}, note: *nvme}
harmless:
  # The all-gather after a step writes into the weights themselves.
  zero_optimization: >-
    allgather_partitions allgather_bucket_size *allgather_sequential reduce_scatter
    round_robin_gradients *_on_model_save cpu_offload_use_pin_memory mics_hierarchical_params_gather
    zero_hpz_partition_size ignore_unused_parameters elastic_checkpoint pipeline_loading_checkpoint
    load_from_fp32_weights memory_efficient_linear use_multi_rank_bucket_allreduce
    log_trace_cache_warnings _*
  zero_optimization.offload_optimizer: >-
    nvme_path buffer_count pin_memory pipeline_read pipeline_write fast_init cpuadam_cores_perc _*
  zero_optimization.offload_param: nvme_path buffer_count buffer_size max_in_cpu pin_memory _*
  activation_checkpointing: number_checkpoints synchronize_checkpoint_boundary profile _*
  bf16: &scaling "*loss_scale* initial_scale_power *hysteresis auto_cast immediate_grad_update _*"
  fp16: *scaling
  torch_autocast: dtype lower_precision_safe_modules _*
  optimizer: legacy_fusion _*
  optimizer.params: >-
    lr *_lr betas eps weight_decay adam_w_mode bias_correction nesterov dampening ns_method
    max_coeff min_coeff torch_adam amsgrad momentum _*
  .: >-
    _* scheduler gradient_clipping steps_per_print wall_clock_breakdown memory_breakdown dump_state
    prescale_gradients gradient_predivide_factor zero_allow_untested_optimizer
    zero_force_ds_cpu_optimizer aio checkpoint flops_profiler comms_logger tensorboard wandb comet
    csv_monitor bfloat16 tensor_parallel
