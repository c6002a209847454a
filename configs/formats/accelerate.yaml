description: accelerate's YAML, laid over a model's file
fields: {runtime: transformers}
unset: auto
defaults: {num_machines: 1}
read: {devices: num_processes}
sections:
  fsdp:
    if: {key: distributed_type, is: fsdp}
    at: fsdp_config
    read:
      sharding: fsdp
      fsdp_version: {key: fsdp_version, default: 1}
      sync_each_batch: false  # The Trainer, like accelerate's own loop, accumulates under no_sync.
      offload_params: fsdp_offload_params
      recompute: {if: fsdp_activation_checkpointing, then: full}
    paste:
      offload_params=true: {fsdp_offload_params: true}
    sections:
      first:
        if: {key: fsdp_version, default: 1, is_not: 2}
        # Older files give the strategies as numbers, and some under the key of FSDP2's flag.
        read:
          reshard_after_forward:
            key: &strategy [fsdp_sharding_strategy, fsdp_reshard_after_forward]
            cases:
              full_shard hybrid_shard 1 4 true: true
              shard_grad_op hybrid_shard_zero2 2 5 false: false
              no_shard 3: null
          dp_shard:  # The hybrid strategies shard within a machine.
            if: {key: *strategy, is: hybrid_shard hybrid_shard_zero2 4 5}
            then: top.num_processes / max(1, top.num_machines)
          sharding: {if: {key: *strategy, is: no_shard 3}, then: {word: none}}
        unmodelled:
          - key: &prefetch [fsdp_backward_prefetch, fsdp_backward_prefetch_policy]
            if: {key: *prefetch, is_not: backward_pre}
            note: backward is priced with one layer fetched ahead (saves memory)
          - fsdp_forward_prefetch: one more gathered layer in forward (adds memory)
      second:
        if: {key: fsdp_version, is: 2}
        read:
          reshard_after_forward: fsdp_reshard_after_forward
          fsdp_wraps_ends: true
          recompute_parts: fsdp_activation_checkpointing
        refused: {fsdp_forward_prefetch: FSDP2 has no forward prefetch; remove the key}
        harmless: fsdp_sharding_strategy fsdp_backward_prefetch fsdp_backward_prefetch_policy
    unmodelled:
      - key: fsdp_auto_wrap_policy
        if: {key: fsdp_auto_wrap_policy, is: size_based_wrap}
        note: each layer is priced as one unit
      - fsdp_ignored_modules: these are priced as sharded
    harmless: >-
      fsdp_cpu_ram_efficient_loading fsdp_state_dict_type fsdp_sync_module_states
      fsdp_use_orig_params fsdp_transformer_layer_cls_to_wrap fsdp_min_num_params
  deepspeed:
    if: {key: distributed_type, is: deepspeed}
    at: deepspeed_config
    read:
      offload_optimizer: {key: offload_optimizer_device, cases: &devices {none: false, cpu nvme: true}}
      offload_params: {key: offload_param_device, cases: *devices}
      micro_batches: gradient_accumulation_steps
    paste:
      sharding=zero1: {zero_stage: 1}
      sharding=zero2: {zero_stage: 2}
      sharding=zero3: {zero_stage: 3}
      offload_optimizer=true: {offload_optimizer_device: cpu}
      offload_params=true: {offload_param_device: cpu}
    assumptions:
      - {if: {key: offload_optimizer_device, is: nvme}, note: &nvme host_bytes includes what goes to NVMe}
      - {if: {key: offload_param_device, is: nvme}, note: *nvme}
    harmless: >-
      deepspeed_hostfile deepspeed_exclusion_filter deepspeed_inclusion_filter
      deepspeed_multinode_launcher deepspeed_moe_layer_cls_names gradient_clipping zero3_init_flag
      zero3_save_16bit_model offload_optimizer_nvme_path offload_param_nvme_path
  degrees:
    at: parallelism_config
    read:
      tp: parallelism_config_tp_size
      cp: [{if: parallelism_config_sp_size > 1, then: parallelism_config_sp_size}, parallelism_config_cp_size]
      cp_algorithm:  # PyTorch's alltoall passes the keys and values round a ring.
        - {if: parallelism_config_sp_size > 1, then: all_to_all}
        - if: parallelism_config_cp_size > 1
          then: {if: {key: parallelism_config_cp_comm_strategy, is: alltoall}, then: ring, else: all_gather}
      dp_shard: parallelism_config_dp_shard_size
      dp: parallelism_config_dp_replicate_size * parallelism_config_dp_shard_size
      shard_replicas: {if: parallelism_config_dp_shard_size.stated, else: parallelism_config_dp_replicate_size}
    refused:
      min(parallelism_config_sp_size, parallelism_config_cp_size) > 1: cp_size is above 1 too; use one of them
    harmless: >-
      parallelism_config_cp_backend parallelism_config_sp_backend parallelism_config_sp_seq_length*
      parallelism_config_sp_attn_implementation
unmodelled:
  - {key: [dynamo_config.dynamo_backend, dynamo_backend], note: "the model is priced as eager, not compiled"}
harmless: >-
  compute_environment debug downcast_bf16 enable_cpu_affinity gpu_ids machine_rank main_* rdzv_*
  same_network tpu_* use_cpu command* fp8_config megatron_lm_config ipex_config mpirun_config
  dynamo_config num_machines
