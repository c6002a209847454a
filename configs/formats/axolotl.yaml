# Axolotl: src/axolotl/utils/schemas for the keys, and loaders/model.py for what the model becomes.
description: Axolotl's YAML or command line
base: trainer
fields: {allocator: expandable}  # Axolotl asks for it, unless a variable is already set.
model: [base_model_config, base_model]
files:
  deepspeed:
    is: deepspeed
    presets:  # What `axolotl fetch deepspeed_configs` writes.
      deepspeed_configs/zero1.json: {bf16: {enabled: auto}, zero_optimization: {stage: 1, overlap_comm: true}}
      deepspeed_configs/zero2.json:
        bf16: {enabled: auto}
        zero_optimization: {stage: 2, overlap_comm: true, offload_optimizer: {device: cpu}}
      deepspeed_configs/zero3.json:
        bf16: {enabled: auto}
        zero_optimization: &zero3
          stage: 3
          overlap_comm: true
          sub_group_size: 0
          reduce_bucket_size: auto
          stage3_prefetch_bucket_size: auto
          stage3_param_persistence_threshold: auto
          max_live_parameters: 0
          max_reuse_distance: 0
      deepspeed_configs/zero3_bf16.json: {bf16: {enabled: true}, zero_optimization: *zero3}
      deepspeed_configs/zero3_bf16_cpuoffload_params.json:
        bf16: {enabled: true}
        zero_optimization: {<<: *zero3, offload_param: {device: cpu}}
      deepspeed_configs/zero3_bf16_cpuoffload_all.json:
        bf16: {enabled: true}
        zero_optimization: {<<: *zero3, offload_param: {device: cpu}, offload_optimizer: {device: cpu}}
aliases:
  per_device_train_batch_size: [micro_batch_size]
  per_device_eval_batch_size: [eval_batch_size]
  optim: [optimizer]
  context_parallel_size: [sequence_parallel_degree]
defaults:
  sequence_len: 512
  per_device_train_batch_size: 1
  per_device_eval_batch_size: null
  bf16: auto
  cut_cross_entropy: true
  chunked_cross_entropy_num_chunks: 8
  dp_replicate_size: 1
  expert_parallel_size: 1
  nnodes: 1
derived:
  length: sequence_len
  is_mixed: {if: {key: bf16, is: auto true}, then: true, else: {key: fp16, default: false}}
  loads_wide: [{if: is_mixed + is_half, then: false, else: true}]
  is_half: [{if: bfloat16, then: true}, {if: float16, then: true}, {key: load_in_8bit, default: false}]
  is_packed: [{if: sample_packing, then: true, else: {key: pad_to_sequence_len, default: false}}]
  uses_liger: {key: plugins, is: "*LigerPlugin*"}
  has_cce_plugin: {key: plugins, is: "*CutCrossEntropyPlugin*"}
  uses_cce: has_cce_plugin * cut_cross_entropy
  uses_fsdp: {if: fsdp_config, then: true, else: {key: fsdp, is: "*shard* *auto_wrap* true"}}
  has_adapter: {key: adapter, is_not: "false"}
  attn_implementation:
    - {if: xformers_attention, then: {word: xformers}}
    - {if: sage_attention, then: {word: sage}}
    - {if: flex_attention, then: {word: flex_attention}}
    - {if: flash_attention, then: {word: flash_attention_2}}
    - {if: sdp_attention, then: {word: sdpa}}
    - {if: eager_attention, then: {word: eager}}
  # Packed rows go to a kernel that needs no mask.
  uses_varlen: [sdpa_varlen, {key: attn_implementation, is: sdpa}]
read:
  objective:
    - {key: rl, cases: {dpo ipo orpo simpo: dpo, kto: kto, grpo gdpo ebft: grpo}}
    - {if: reward_model, then: reward}
  micro_batches:
    - if: batch_size.stated > gradient_accumulation_steps.stated
      then: max(1, batch_size // per_device_train_batch_size)
    - gradient_accumulation_steps
  devices: [nnodes * nproc_per_node, num_processes, {if: use_ray, then: ray_num_workers}, launch.visible_devices]
  recompute:
    - key: gradient_checkpointing
      cases: {true offload offload_disk unsloth: full, false: none}
  offload_activations:
    - {if: {key: gradient_checkpointing, is: offload offload_disk unsloth}, then: true}
    - {key: activation_offloading, cases: {true legacy disk hidden_states: true, false: false}}
  loss: null
  fused_norm: [{if: uses_liger * liger_rms_norm, then: true}]
  # Axolotl quantises only these two pairings.
  quantize:
    - {if: gptq, then: int4}
    - {if: {key: adapter, is: qlora}, then: nf4}
    - {if: load_in_8bit, then: int8}
    - {if: model_quantization_config_kwargs.dequantize, then: {word: none}}
  quantized_bytes: {if: {key: bnb_config_kwargs.bnb_4bit_use_double_quant, is: "false"}, then: 0.5625}
  quantize_experts: [quantize_moe_experts, llama4_linearized_experts]
  fp8: {if: fp8, then: tensorwise}
  moe_kernel: {key: experts_implementation, cases: {eager: loop, grouped_mm: grouped}, else: []}
  tp: tensor_parallel_size
  cp: context_parallel_size
  cp_algorithm:
    if: context_parallel_size > 1
    then: {if: [{key: ring_attn_func, cases: {varlen_llama3: true, batch_ring: false}}, sample_packing], then: all_gather, else: ring}
  dp: dp_shard_size * dp_replicate_size * expert_parallel_size
  shard_replicas: {if: dp_replicate_size > 1, then: dp_replicate_size}
follow:
  precision:
    if: field.sharding.zero1 + field.sharding.zero2 + field.sharding.zero3 + field.sharding.none * deepspeed.stated
    then: {if: fp16, then: mixed_fp16, else: {if: loads_wide, then: fp32, else: mixed_bf16}}
    else:
      if: loads_wide
      then: {if: field.autocast, then: amp_bf16, else: fp32}
      else:  # accelerate widens what FSDP1 trains. Axolotl's own FSDP2 wrapper does not.
        if: field.trains_weights * field.sharding.fsdp * (field.fsdp_version == 1) * field.autocast
        then: {if: field.autocast, then: amp_bf16, else: fp32}
        else: bf16
  dense_mask:
    if: sample_packing
    then: field.attention.sdpa * (1 - uses_varlen)
    else: field.attention.sdpa * (pad_to_sequence_len + field.micro_batch + field.objective.dpo + field.objective.reward > 1)
  # The plugins replace the model's own loss, which the other objectives never call.
  loss:
    if: field.objective.sft
    then:
      if: {if: uses_cce, then: true, else: uses_liger * liger_fused_linear_cross_entropy}
      then: chunked
      else: {if: {if: chunked_cross_entropy, then: true, else: uses_liger * liger_cross_entropy}, then: in_place}
    else: {if: [dpo_use_liger_kernel, trl.use_liger_loss], then: chunked}
  loss_rows:
    if: field.objective.sft * field.loss.chunked * uses_cce
    then: 0
    else:
      if: field.loss.in_place * chunked_cross_entropy
      then: max(1, field.tokens // chunked_cross_entropy_num_chunks)
paste:
  seq: {sequence_len: field.seq}
  micro_batch: {per_device_train_batch_size: null, micro_batch_size: field.micro_batch}
  loss=chunked:
    use_liger_kernel: null
    plugins: {union: [plugins, {word: axolotl.integrations.cut_cross_entropy.CutCrossEntropyPlugin}]}
    cut_cross_entropy: true
  optimizer=adamw_8bit: {optim: null, optimizer: adamw_torch_8bit}
  offload_activations=true: {activation_offloading: true}
  sharding=fsdp: {fsdp: null, fsdp_config.version: null, fsdp_version: 2, fsdp_config.auto_wrap_policy: TRANSFORMER_BASED_WRAP}
  lora_rank: {adapter: lora, lora_r: field.lora_rank, lora_alpha: {key: lora_alpha, default: 32}}
  lora_targets: {lora_target_linear: true}
  quantize_experts=true: {quantize_moe_experts: true}
  quantize=nf4: {adapter: qlora, load_in_4bit: true, load_in_8bit: {if: load_in_8bit, then: false}}
choices:
  lora_targets: {Wqkv: q_proj, in_proj_qkv: in_proj, in_proj_qkvz: in_proj, in_proj_z: in_proj, in_proj_ba: in_proj}
refused:
  - {key: adapter, if: {key: adapter, is: llama-adapter}, note: memest prices LoRA adapters only}
  - {key: adapter, if: {if: {key: adapter, is: qlora}, then: {if: load_in_4bit, then: false, else: true}}, note: "Axolotl needs load_in_4bit: true with qlora; add it, or write lora"}
  - {key: &loads_quantised [{if: load_in_4bit, then: load_in_4bit}, load_in_8bit], if: {if: has_adapter, else: *loads_quantised}, note: "Axolotl trains a quantised model only through an adapter; set adapter, or remove this key"}
  - {key: deepspeed, if: {if: deepspeed.stated, then: {key: fsdp, is: "*shard* *auto_wrap*"}}, note: Axolotl takes deepspeed or fsdp; remove one of them}
  - {key: hatchery, note: "this job trains on a remote service, not on your devices"}
sections:
  liger: null
  fsdp:
    if: [uses_fsdp]
    paste:
      offload_params=true: {fsdp_config.cpu_offload: null, fsdp_config.offload_params: true}
    unmodelled:
      - {key: fsdp, if: {key: fsdp, is: "*hybrid*"}, note: &hybrid "priced as sharded over all devices, not within a node; set dp_shard (adds memory)"}
      - {key: &strategy [fsdp_config.fsdp_sharding_strategy, fsdp_config.sharding_strategy], if: {key: *strategy, is: hybrid* no_shard}, note: *hybrid}
      - {key: [fsdp_config.fsdp_forward_prefetch, fsdp_config.forward_prefetch], note: one more gathered layer in forward (adds memory)}
      - {key: &wrap [fsdp_config.fsdp_auto_wrap_policy, fsdp_config.auto_wrap_policy], if: {key: *wrap, is: size_based_wrap}, note: each layer is priced as one unit}
      - {key: fsdp_config.mixed_precision_policy, if: fsdp_config.mixed_precision_policy.stated, note: FSDP is priced with the types that bf16 and fp16 give}
  adapter:
    if: has_adapter
    read:
      lora_rank: {key: lora_r, default: 8}
      lora_targets:
        union:
          - lora_target_modules
          - {if: lora_target_linear, then: all_linear}
          - {if: lora_target_parameters, then: experts}
      lora_dropout: lora_dropout
      dora: peft_use_dora
      trained_ends: lora_modules_to_save
      adapter_bytes: {if: {key: peft_autocast_adapter_dtype, is: "false"}, then: 2}
    derived:
      kernel_keys: lora_mlp_kernel.stated + lora_qkv_kernel.stated + lora_o_kernel.stated + lora_embedding_kernel.stated
      # Unless a key says otherwise, Axolotl turns them on where they work.
      fuses_adapters:
        if: kernel_keys
        then: [{if: lora_mlp_kernel, then: true}, {if: lora_qkv_kernel, then: true}, lora_o_kernel]
        else: {if: rl.stated, else: {if: load_in_8bit, else: {if: trust_remote_code, else: true}}}
    unmodelled:
      - {if: fuses_adapters, note: "Axolotl's fused LoRA kernels are priced as PEFT's layers (saves memory)"}
      - {key: adapter, if: {key: adapter, is_not: lora qlora}, note: priced as LoRA}
      - {key: lora_target_parameters, if: {key: lora_target_parameters, is: "*layers* *0.* *1.* *2.* *3.* *4.* *5.* *6.* *7.* *8.* *9.*"}, note: priced on the experts of every layer (saves memory)}
      - {key: load_in_4bit, if: {if: {key: adapter, is: lora}, then: load_in_4bit}, note: "Axolotl quantises to 4 bits only with adapter: qlora, so the model is priced as it is stored"}
      - {key: lora_model_dir, if: lora_model_dir.stated, note: "the rank and targets are this file's, not those of the saved adapter"}
      - lora_rank_pattern: every adapter is priced with lora_r
      - peft_layers_to_transform: every layer is priced with adapters (saves memory)
      - peft_layer_replication: the repeated layers are not counted (adds memory)
      - peft_trainable_token_indices: the trained rows of the embedding are not counted (adds memory)
      - peft.loftq_config: LoftQ's first quantisation is not priced
      - relora: merging the adapters at each restart is not priced (adds memory)
      - rl_adapter_ref_model: the second copy of the model is not counted (adds memory)
  whole_model:
    if: {if: has_adapter, then: false, else: true}
    derived:
      # Only these bring the embedding, the output layer and the norms back from fp32.
      narrows_ends: [{if: uses_fsdp, then: true}, {if: uses_cce, then: true}, {if: deepspeed.stated, then: true}, {if: loads_wide, then: true}, {key: attn_implementation, is_not: sdpa eager}]
    unmodelled:
      - {if: {if: narrows_ends, else: true}, note: "without FlashAttention or an adapter, Axolotl trains the embedding and the output layer in fp32; they are priced in 16 bits (adds memory)"}
  preferences:
    if: {key: rl, is: orpo simpo}
    read: {reference_model: none}
    unmodelled:
      - {key: rl, if: {if: has_adapter, else: {key: rl, is: simpo}}, note: "Axolotl loads a second copy of the model, which the loss never uses (adds memory)"}
  rollouts:
    if: {key: rl, is: grpo gdpo ebft}
    derived:
      colocates: {if: trl.use_vllm, then: {key: trl.vllm_mode, is: colocate}}
    read:
      completion: min(trl.max_completion_length, sequence_len)
      reference_model: {if: [trl.beta, rl_beta], then: device, else: none}
      rollout_batch: {if: trl.use_vllm, then: {if: colocates, else: 0}}
      rollout_fraction: {if: colocates, then: {key: vllm.gpu_memory_utilization, default: 0.9}}
      rollout_tp: {if: colocates, then: vllm.tensor_parallel_size}
      rollout_sleeps: {if: colocates, then: trl.vllm_enable_sleep_mode}
    assumptions:
      - {if: true, note: "sequence_len is taken as prompt plus completion, and reward functions as holding no model"}
    unmodelled:
      - {key: rl, if: {key: rl, is: ebft}, note: "priced as GRPO, without the frozen feature network and the strided blocks (adds memory)"}
      - {key: trl.generation_batch_size, if: {if: trl.use_vllm, else: trl.generation_batch_size}, note: a device is priced as generating one step's sequences at once}
      - trl.replay_buffer_size: the replayed groups are not counted (adds memory)
  frozen_vision: {if: {if: freeze_mm_modules, then: has_module.vision}, module: vision, read: {freeze: true}}
  frozen_projector: {if: {if: freeze_mm_modules, then: has_module.projector}, module: projector, read: {freeze: true}}
  frozen_audio: {if: {if: freeze_mm_modules, then: has_module.audio}, module: audio, read: {freeze: true}}
  stock_deepspeed:
    if: {key: deepspeed, is: "deepspeed_configs/zero*"}
    paste:
      sharding=zero1: {deepspeed: deepspeed_configs/zero1.json}
      sharding=zero3: {deepspeed: deepspeed_configs/zero3_bf16.json}
  axolotl:
    unmodelled:
      - unfrozen_parameters, lisa_n_layers: every layer is priced as trained (saves memory)
      - {key: plugins, if: {key: plugins, is: "*SpectrumPlugin*"}, note: every layer is priced as trained (saves memory)}
      - {key: plugins, if: {key: plugins, is: "*GrokfastPlugin*"}, note: Grokfast's average of the gradients is not counted (adds memory)}
      - {key: plugins, if: {key: plugins, is: "*DenseMixerPlugin*"}, note: "DenseMixer runs every expert, and only the chosen ones are priced (adds memory)"}
      - {key: plugins, if: {key: plugins, is_not: "*axolotl.integrations* []"}, note: memest does not know these plugins}
      - {key: trainer_cls, if: trainer_cls.stated, note: priced as Axolotl's own trainer}
      - {key: [liger_glu_activation, liger_swiglu], note: the MLP's activation is priced as separate operations (saves memory)}
      - tiled_mlp: the MLP is priced on the whole sequence at once (saves memory)
      - flash_attn_fuse_mlp, flash_attn_cross_entropy, fused_attn_kernel, liger_rms_norm_gated, use_kernels, use_dsv4_kernels, use_glm_dsa_kernels: priced as transformers' plain operations
      - use_scattermoe, use_sonicmoe: the experts are priced as one grouped matmul
      - {key: experts_implementation, if: {key: experts_implementation, is_not: eager grouped_mm}, note: the experts are priced as one grouped matmul}
      - {key: expert_backend, if: expert_backend.stated, note: the experts are priced as one grouped matmul}
      - {key: &formats [model_quantization_config, nonexpert_quantization, dsv4_fp4_grouped_mode, dsv4_fp8_nonexpert_mode], if: {if: model_quantization_config_kwargs.dequantize, else: {key: *formats, is_not: "false"}}, note: weights in this format are priced as the model's config states them}
      - gemma4_fp8_nonexpert, gemma4_nf4_nonexpert: these weights are priced unquantised (saves memory)
      - selective_checkpointing: the tensors that it spares from recompute are not counted (adds memory)
      - layer_offloading: frozen layers are priced as on the device (saves memory)
      - qat, use_onebitllms, nvfp4_merge_aware: the fake-quantised copies are not counted (adds memory)
      - llmcompressor: the masks of the sparse weights are not counted (adds memory)
      - kd_trainer, use_eaft, diffusion: this loss's own tensors are not counted (adds memory)
      - process_reward_model: "priced with the vocabulary's logits, not a narrow head (saves memory)"
      - precompute_ref_log_probs: the reference's pass is priced in every step (saves memory)
      - fp32_norms: the norms are priced in 16 bits (adds memory)
      - deepcompile: priced as DeepSpeed without its compiler
      - {key: [overrides_of_model_config, model_config, overrides_of_model_kwargs, model_kwargs, rope_scaling], note: the model is priced as its config.json states it}
      - {key: [max_memory, gpu_memory_limit], if: max_memory.stated + gpu_memory_limit.stated, note: the model is priced whole on each device (saves memory)}
      - {key: [image_size, processor_kwargs], note: set image_tokens to the tokens that an image of this size gives}
      - {key: eval_sequence_len, if: eval_sequence_len > sequence_len, note: "evaluation is not priced, and its sequences are longer than training's"}
      - {key: expert_parallel_size, if: expert_parallel_size > 1, note: "the experts are priced as sharded like other weights, and DeepEP's buffers are not counted"}
    harmless:
      bnb_config_kwargs model_quantization_config_kwargs peft vllm: "*"
      fsdp_config: "*final_state_dict_type"
      trl: >-
        vllm_* reward_* num_* log_completions importance_sampling_level sync_ref_model ref_model_* scale_rewards
        temperature top_p top_k min_p repetition_penalty *_kwargs epsilon* loss_type mask_truncated_completions
        rollout_func multi_objective_aggregation use_data_producer async_prefetch prefetch_depth streaming_*
        off_policy_mask_threshold use_bias_correction_kl replay_recompute_logps reroll_* skip_zero_advantage_batches
      .: >-
        base_model_ignore_patterns model_type type_of_model revision_of_model cls_model_config processor_type
        tokenizer_* special_tokens tokens added_tokens_overrides eot_tokens fix_untrained_tokens chat_template*
        default_system_message resize_token_embeddings_to_32x mean_resizing_embeddings shrink_embeddings
        embeddings_skip_upcast reinit_weights experimental_skip_move_to_device is_*_derived_model strict
        test_datasets pretraining_* pretrain_multipack_* shuffle_* skip_prepare_dataset num_dataset_shards_to_save
        push_dataset_to_hub hf_* val_set_size train_on_inputs excess_length_strategy min_sample_len max_prompt_len
        sample_packing_* max_packed_sequence_len multipack_real_batches batch_flattening pad_to_multiple_of
        curriculum_sampling streaming_* use_pose pose_* is_preprocess preprocess_iterable total_*_tokens
        role_boundaries image_resize_algorithm num_epochs evals_per_epoch saves_per_epoch evaluation_strategy
        early_stopping_patience auto_resume_from_checkpoints dynamic_checkpoint loss_watchdog_* bench_*
        gc_steps gc_collect_steps profiler_* generate_samples generation_* num_generation_samples lm_eval_*
        cosine_* embedding_lr* loraplus_* jagged_restart_* relora_* lisa_step_interval lisa_layers_attribute
        dion_* qgalore_* grokfast_* spectrum_* eaft_* kd_* mora dense_mixer torchdistx_path noisy_embedding_alpha
        lora_alpha* lora_fan_in_fan_out lora_on_cpu peft_use_rslora peft_init_lora_weights peft_layers_pattern
        peft_ensure_weight_tying qlora_sharded_model_loading merge_* quantization gptq_* num_labels
        center_rewards_coefficient dpo_* kto_* orpo_alpha simpo_gamma cpo_alpha rpo_alpha ebft nemo_gym_*
        liger_rope liger_layer_norm liger_use_token_scaling flash_attn_rms_norm flash_optimum flash_attn_d512
        flex_attn_compile_kwargs gemma4_hybrid_attn_impl large_head_attention scaling_softmax* heads_k_stride
        tiled_mlp_* moe_* dsv4_* nvfp4_merge_aware_start_step expert_parallel_* fp32_norm_classes float32
        fp8_enable_fsdp_float8_all_gather fsdp_final_state_dict_type ddp device device_map world_size
        use_wandb wandb_* use_mlflow mlflow_* use_comet comet_* use_swanlab swanlab_* use_trackio use_tensorboard
        use_otel_metrics otel_* gradio_* ray_run_name resources_per_worker axolotl_config_path
        launcher accelerate main_process_port rdzv_* node_rank master_*
