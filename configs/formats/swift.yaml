# The keys and defaults are those of swift/arguments and swift/trainers/arguments.py in ms-swift 3602360a.
description: The command line or YAML of ms-swift's sft, pt and rlhf
base: trainer
model: model
environment: ENV
fields: {lora_targets: all_linear}
files:
  deepspeed:
    is: deepspeed
    presets:  # swift/config/*.json
      zero0: {bf16: &auto {enabled: auto}, zero_optimization: {stage: 0}}
      zero1: {bf16: *auto, zero_optimization: {stage: 1, reduce_bucket_size: 2e8, overlap_comm: false}}
      zero2: {bf16: *auto, zero_optimization: {stage: 2, reduce_bucket_size: 2e8, overlap_comm: false}}
      zero2_offload: {bf16: *auto, zero_optimization: {stage: 2, reduce_bucket_size: 2e8, overlap_comm: false, offload_optimizer: &host {device: cpu}}}
      zero3:
        bf16: *auto
        zero_optimization: {stage: 3, overlap_comm: false, reduce_bucket_size: auto, stage3_prefetch_bucket_size: auto, stage3_param_persistence_threshold: auto}
      zero3_offload:
        bf16: *auto
        zero_optimization:
          {stage: 3, overlap_comm: false, reduce_bucket_size: auto, stage3_prefetch_bucket_size: auto, stage3_param_persistence_threshold: auto,
           offload_optimizer: *host, offload_param: *host}
defaults:
  per_device_train_batch_size: 1
  per_device_eval_batch_size: 1
  gradient_accumulation_steps: null
  gradient_checkpointing: true
  tuner_type: lora
  lora_rank: 8
  lora_dropout: 0.05
  freeze_vit: true
  freeze_aligner: true
  bnb_4bit_use_double_quant: true
  sequence_parallel_size: 1
  max_completion_length: 512
  vllm_gpu_memory_utilization: 0.9
  fsdp_version: 2
aliases:
  tuner_type: [train_type, sft_type]
  attn_implementation: [attn_impl]
  max_completion_length: [response_length, max_new_tokens]
derived:
  rlhf_type: {if: {key: launch.command, is: "*rlhf*"}, then: {word: dpo}, else: {word: sft}}
  generates: {key: rlhf_type, is: grpo ppo}
  prompt_length: {key: max_length, default: 512}
  length: {if: generates, then: prompt_length + max_completion_length, else: [{if: packing, then: packing_length}, max_length]}
  loads_wide: {key: torch_dtype, default: bfloat16, is: float32}
  widens_trained: {key: torch_dtype, default: bfloat16, is: float16}
  is_mixed: {if: fp16, then: true, else: {key: bf16, default: true}}
  has_adapters: {key: tuner_type, is_not: full}
  # With any of these, the trainer computes the loss from whole logits.
  needs_logits:
    if: {key: loss_scale, default: default, is: default all last_round ignore_empty_think default+ignore_empty_think last_round+ignore_empty_think}
    then: {if: enable_dft_loss, then: true, else: {if: enable_channel_loss, then: true, else: loss_type.stated}}
    else: true
  colocates: {if: use_vllm, then: {key: vllm_mode, default: colocate, cases: {colocate: true, server: false}}, else: false}
  node_devices: launch.env.NPROC_PER_NODE
  node_count: [launch.env.NNODES, 1]
  fsdp_config.activation_checkpointing: true  # as in swift/config/fsdp2.json
read:
  objective:
    key: rlhf_type
    cases: {sft gkd: sft, dpo cpo orpo simpo: dpo, kto: kto, rm: reward, grpo: grpo, ppo: ppo}
  devices: node_devices * node_count
  tp: deepspeed_autotp_size
  cp: sequence_parallel_size
  loss: null
  moe_kernel: {key: experts_impl, cases: {eager: loop}, else: grouped}
  lora_rank: {if: has_adapters, then: lora_rank}
  lora_targets:
    if: has_adapters
    then:
      union:
        - [{if: target_regex.stated, then: {word: all_linear}}, target_modules, {word: all_linear}]
        - {if: target_parameters.stated, then: {word: experts}}
  lora_dropout: lora_dropout
  dora: use_dora
  trained_ends: {if: has_adapters, then: modules_to_save}
  quantize:
    key: quant_bits
    cases:
      4: {if: {key: quant_method, is: bnb}, then: nf4, else: {if: quant_method.stated, then: int4}}
      8 float8: {if: quant_method.stated, then: int8}
      1 2 3: {word: int4, note: priced as 4 bits (saves memory)}
choices:
  lora_targets: {all-embedding: embed_tokens, all-router: []}
  trained_ends: {all-embedding: embedding, all-norm: []}
follow:
  # Unless it is stated, accumulation makes up 16 sequences a step.
  micro_batches:
    if: gradient_accumulation_steps.stated
    else: {if: field.objective.grpo, then: 1, else: 15 // (field.micro_batch * field.devices) + 1}
  loss: {if: uses_liger * (field.objective.grpo + field.objective.sft * (1 - needs_logits) * (field.cp == 1)), then: chunked}
  reference_model:
    if: field.objective.grpo
    then: {if: {key: beta, default: 0.04}, then: device, else: none}
    else: {if: {key: rlhf_type, is: cpo orpo simpo}, then: none}
  quantized_bytes: {if: field.quantize.nf4 * (1 - bnb_4bit_use_double_quant), then: 0.5625}
  # Ulysses takes the part of the degree that divides the heads, and a ring the rest.
  cp_algorithm: {if: field.cp > 1, then: {if: field.kv_heads % field.cp, then: ring, else: all_to_all}}
paste:
  seq: {max_length: field.seq}
  attention=flash: {attn_implementation: null, attn_impl: flash_attn}
  sharding=fsdp: {fsdp: fsdp2, fsdp_config.version: null}
  lora_rank: {tuner_type: lora, lora_rank: field.lora_rank}
  lora_targets: {target_modules: all-linear}
  quantize=nf4: {quant_method: bnb, quant_bits: 4}
sections:
  stock_deepspeed:
    if: {key: deepspeed, is: zero0 zero1 zero2 zero3}
    paste:
      sharding=zero1: {deepspeed: zero1}
      sharding=zero2: {deepspeed: zero2}
      sharding=zero3: {deepspeed: zero3}
      offload_optimizer=true: {deepspeed: {key: deepspeed, cases: {zero2: zero2_offload}, else: []}}
      offload_params=true: {deepspeed: zero3_offload}
  fsdp:
    if: fsdp.stated
    unmodelled:
      - {key: fsdp, if: {key: fsdp, is_not: fsdp2}, note: priced as the tool's own fsdp2}
  liger:
    follow:
      fused_norm: {if: field.objective.sft * (1 - needs_logits) * (field.cp == 1), then: field.loss.chunked, else: uses_liger}
  adapter_type:
    if: lora_dtype.stated
    follow: {adapter_bytes: lora_dtype.bytes}
  other_optimizer:
    if: {key: optimizer, is: muon muonclip}
    read: {optimizer: {word: muon}}
  rollout:
    if: generates
    read:
      completion: max_completion_length
      rollout_fraction: {if: colocates, then: vllm_gpu_memory_utilization}
      rollout_sleeps: {if: colocates, then: {if: sleep_level, then: true, else: false}}
      rollout_tp: {if: colocates, then: vllm_tensor_parallel_size}
      parked:
        if: colocates
        then:
          if: offload_model
          then: {if: offload_optimizer, then: {word: "weights,optimizer"}, else: {word: weights}}
          else: {if: offload_optimizer, then: {word: optimizer}}
    paste:
      seq: {max_completion_length: field.seq - prompt_length}
      rollout_sleeps=true: {sleep_level: 1}
      parked: {offload_model: true, offload_optimizer: true}
    follow:
      rollout_batch:
        if: use_vllm
        then: {if: colocates, else: 0}
        else:
          if: steps_per_generation
          then: field.micro_batch * steps_per_generation
          else: {if: generation_batch_size, then: "max(1, generation_batch_size // field.dp)"}
    assumptions:
      - {if: 1 - max_length.stated, note: "nothing caps the prompt, which is taken as 512 tokens; --seq gives prompt plus completion"}
    unmodelled:
      multi_turn_scheduler: priced as one turn (adds memory)
      chord_sft_dataset: the supervised batch of each step is not counted (adds memory)
      vllm_quantization: the engine's weights are priced in 16 bits
  vision:
    if: has_module.vision
    module: vision
    read:
      freeze: {if: {key: tuner_type, is: lora_llm}, then: false, else: {if: freeze_vit, then: true}}
      lora_rank: {if: {key: tuner_type, is_not: full lora_llm}, then: {if: freeze_vit, else: lora_rank}}
      recompute: {if: vit_gradient_checkpointing.stated, then: {if: vit_gradient_checkpointing, then: full, else: none}}
    unmodelled:
      max_pixels, launch.env.MAX_PIXELS, launch.env.IMAGE_MAX_TOKEN_NUM, launch.env.VIDEO_MAX_PIXELS, launch.env.FPS_MAX_FRAMES:
        images are priced by the fields images and image_tokens
      freeze_llm: the language model is priced as trained (saves memory)
  projector:
    if: has_module.projector
    module: projector
    read: {freeze: {if: {key: tuner_type, is: lora_llm}, then: false, else: {if: freeze_aligner, then: true}}}
unmodelled:
  - freeze_parameters, freeze_parameters_regex, freeze_parameters_ratio, lisa_activated_layers: these are priced as trained (saves memory)
    trainable_parameters, trainable_parameters_regex: priced without training these besides (adds memory)
    target_regex: priced as all_linear
    use_galore: priced as AdamW on every trained weight (saves memory)
    reward_model: the reward model is not counted (adds memory)
    teacher_model: the teacher and its logits are not counted (adds memory)
    ref_model, ref_adapters: the reference is priced as the policy's own model
    adapters: the adapter is priced by this recipe's keys; pass its adapter_config.json too
    zero_hpz_partition_size: a second copy of the weights, shared out over this many ranks (adds memory)
    device_map, max_memory: &whole the model is priced whole on one device (saves memory)
    new_special_tokens: the new rows of the vocabulary are not counted (adds memory)
    use_ray: the devices of Ray's groups are not read; pass --devices
  - {key: launch.env.CUDA_VISIBLE_DEVICES, if: {if: node_devices, then: false, else: {if: {key: launch.program, is: swift}, then: launch.visible_devices > 1}}, note: *whole}
  - {key: tuner_type, if: {key: tuner_type, is_not: full lora lora_llm}, note: priced as LoRA}
  - {key: tuner_backend, if: {key: tuner_backend, is: unsloth}, note: priced with the kernels of transformers (saves memory)}
  - {key: task_type, if: {key: task_type, is_not: causal_lm}, note: "priced as a language model, with one sequence for each sample"}
  - {key: rlhf_type, if: {key: rlhf_type, is: gkd}, note: "priced as supervised training, without generation (adds memory)"}
  - {key: optimizer, if: {key: optimizer, is_not: muon muonclip default lorap multimodal galore}, note: priced as optim says}
assumptions:
  - {key: target_parameters, if: target_parameters.stated, note: priced as adapters on the experts of every layer}
  - if: {if: generates, then: false, else: {key: use_logits_to_keep, default: true}}
    note: every token is priced with logits, though ms-swift skips those without a label; the field completion gives how many remain
harmless:
  ENV: "*"
  .: >-
    external_plugins custom_* model_kwargs enable_npu_model_patch load_* packing_num_proc packing_strategy lazy_tokenize use_hf
    ignore_args_error use_swift_lora val_dataset* cached_* split_dataset_ratio interleave_prob stopping_strategy shuffle_buffer_size
    download_mode columns strict disable_* model_name model_author model_type temperature top_k top_p min_p repetition_* num_beams
    stream stop_words *logprobs structured_outputs_regex num_labels problem_type rope_scaling max_model_len local_repo_path
    init_strategy hqq_axis bnb_4bit_* template* system truncation_strategy agent_template norm_bbox use_chat_template padding_side
    padding_free is_binary_loss_scale response_prefix *_thinking add_non_thinking_prefix swanlab_* wandb_* add_version
    create_checkpoint_symlink lora_alpha lora_bias lorap_lr_ratio use_rslora lora_ga_* init_weights fourier_* boft_* vera_* adapter_*
    adalora_* llamapro_* reft_* reward_* teacher_* offload_teacher_model num_ppo_epochs whiten_rewards kl_* cliprange* vf_coef gamma
    lam num_mini_batches local_rollout_forward_batch_size num_sample_generations missing_eos_penalty num_generations* num_iterations
    ref_model_* label_smoothing rpo_alpha ld_alpha discopop_tau loss_weights cpo_alpha simpo_gamma *desirable_weight
    center_rewards_coefficient sft_alpha lmbda seq_kd gkd_logits_topk router_aux_loss_coef safe_serialization max_shard_size check_model
    acc_strategy train_dataloader_shuffle max_epochs aligner_lr vit_lr ds3_gather_for_generation resume_only_model mrl_dims callbacks
    early_stop_interval extra_eval_args galore_* lisa_step_interval use_flash_ckpt vllm_* enable_flattened_weight_sync async_generate
    move_model_batches epsilon* delta cosine_* chord_* sync_ref_model max_turns completion_length_limit_scope *gym_env dynamic_sample
    max_resample_times overlong_filter soft_* scale_rewards top_entropy_quantile *importance_sampling_* tau_* advantage_* rlsd_* sdar_*
    real_tau fipo_* off_policy_sequence_mask_delta ray_exp_name device_groups
