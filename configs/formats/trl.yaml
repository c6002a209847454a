# The keys and defaults are those of trl/trainer/*_config.py in TRL f2cd5771. A file with a key that TRL has
# since dropped, as those of alignment-handbook and open-r1 have, takes the defaults of TRL 0.18.
description: The YAML or command line of TRL, alignment-handbook or open-r1
base: trainer
files:
  accelerate_config:
    is: accelerate
    presets:
      single_gpu: {distributed_type: "NO", mixed_precision: bf16}
      multi_gpu: {distributed_type: MULTI_GPU, mixed_precision: bf16, num_processes: 8}
      zero1: {distributed_type: DEEPSPEED, mixed_precision: bf16, num_processes: 8, deepspeed_config: {zero_stage: 1}}
      zero2: {distributed_type: DEEPSPEED, mixed_precision: bf16, num_processes: 8, deepspeed_config: {zero_stage: 2}}
      zero3: {distributed_type: DEEPSPEED, mixed_precision: bf16, num_processes: 8, deepspeed_config: {zero_stage: 3}}
      fsdp1:
        {distributed_type: FSDP, mixed_precision: bf16, num_processes: 8,
         fsdp_config: {fsdp_version: 1, fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP, fsdp_forward_prefetch: true}}
      fsdp2:
        {distributed_type: FSDP, mixed_precision: bf16, num_processes: 8,
         fsdp_config: {fsdp_version: 2, fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP}}
defaults:
  gradient_checkpointing: null
  optim: null
  max_completion_length: null
  lora_r: 16
  lora_dropout: 0.05
  vllm_gpu_memory_utilization: 0.3
aliases:
  attn_implementation: [model_init_kwargs.attn_implementation]
  dtype: [model_init_kwargs.dtype, model_init_kwargs.torch_dtype]
  use_liger_kernel: [use_liger]
  max_completion_length: [response_length, max_new_tokens]
derived:
  is_older: torch_dtype.stated + max_seq_length.stated + max_prompt_length.stated + dataset_mixer.stated + vllm_device.stated > 0
  gradient_checkpointing: 1 - is_older
  optim: {if: is_older, then: {word: adamw_torch}, else: {word: adamw_torch_fused}}
  max_completion_length: {if: is_older, then: 256, else: 512}
  vllm_mode: {if: is_older, then: {word: server}, else: {word: colocate}}
  # The script picks the trainer. For a file alone, its keys and its path are the only hints.
  trainer_kind:
    - key: {if: {key: launch.program, is: trl}, then: launch.command, else: launch.program}
      cases:
        "*online_dpo* nash_md* xpo*": online
        "*sft*": sft
        "*dpo* *mpo_*": dpo
        "*kto*": kto
        "*grpo* *gspo*": grpo
        "*rloo*": rloo
        "*orpo* *cpo*": orpo
        "*reward*": reward
      else: []
    - {if: total_episodes.stated, then: {word: ppo}}
    - {if: teacher_model_name_or_path.stated, then: {word: sft}}
    - {if: num_generations.stated + max_completion_length.stated + reward_funcs.stated + use_vllm.stated, then: {word: grpo}}
    - {if: desirable_weight.stated + undesirable_weight.stated, then: {word: kto}}
    - {if: center_rewards_coefficient.stated, then: {word: reward}}
    - {if: {key: lora_task_type, is: seq_cls}, then: {word: reward}}
    - key: launch.file
      cases:
        "*/sft/* *sft.yaml *sft_config.yaml": sft
        "*/dpo/* *dpo.yaml *dpo_config.yaml": dpo
        "*/kto/* *kto.yaml *kto_config.yaml": kto
        "*/orpo/* *orpo.yaml *orpo_config.yaml": orpo
        "*/grpo/* *grpo.yaml *grpo_config.yaml": grpo
        "*reward.yaml *reward_config.yaml": reward
      else: []
    - {if: beta.stated + precompute_ref_log_probs.stated, then: {word: dpo}, else: {word: sft}}
  generates: {key: trainer_kind, is: grpo rloo ppo}
  prompt_length: {key: max_prompt_length, default: 512}
  length: {if: generates, then: prompt_length + max_completion_length, else: {key: [max_length, max_seq_length], default: 1024}}
  is_mixed: {if: fp16, then: true, else: {key: bf16, default: true}}
  kl_weight: [beta, {if: {key: trainer_kind, is: rloo}, then: 0.05}, 0.04 * is_older]
  chunks_by_itself: {if: uses_liger, then: false, else: [{key: loss_type, cases: {chunked_nll: true}, else: false}, (1 - is_older) * (1 - teacher_model_name_or_path.stated)]}
  colocates: {if: use_vllm, then: {key: vllm_mode, cases: {colocate: true, server: false}}, else: false}
read:
  objective: {key: trainer_kind, cases: {sft: sft, dpo orpo online: dpo, kto: kto, grpo rloo: grpo, ppo: ppo, reward: reward}}
  devices: [num_processes, launch.visible_devices]
  loss: null
  lora_rank: {if: use_peft, then: lora_r}
  lora_targets:
    if: use_peft * lora_target_parameters.stated
    then: {union: [[lora_target_modules, {word: "q_proj,v_proj"}], {if: lora_target_parameters.stated, then: {word: experts}}]}
    else: lora_target_modules
  lora_dropout: lora_dropout
  dora: use_dora
  trained_ends: {if: use_peft, then: lora_modules_to_save}
  quantize: [{if: load_in_4bit, then: nf4}, {if: load_in_8bit, then: int8}]
  offload_activations: [activation_offloading, gradient_checkpointing_kwargs.offload]
follow:
  loss:
    if: field.objective.sft
    then: {if: uses_liger + chunks_by_itself, then: chunked}
    else: {if: (1 - field.objective.reward) * (use_liger_loss + uses_liger * (1 - is_older)), then: chunked}
  loss_rows: {if: field.objective.sft * field.loss.chunked * chunks_by_itself, then: 256}
  reference_model:
    if: field.objective.grpo
    then: {if: kl_weight, then: device, else: none}
    else: {if: {if: {key: trainer_kind, is: orpo}, then: true, else: [precompute_ref_log_probs, reference_free]}, then: none}
  # The adapters of a quantised model are cast to bf16, as DeepSpeed casts them anyway.
  adapter_bytes:
    if: field.lora_rank * (1 - field.quantize.none + is_mixed * (field.sharding.zero1 + field.sharding.zero2 + field.sharding.zero3))
    then: 2
  quantized_bytes: {if: field.quantize.nf4 * (1 - use_bnb_nested_quant), then: 0.5625}
paste:
  seq: {max_length: field.seq}
  offload_activations=true: {activation_offloading: true}
  lora_rank: {use_peft: true, lora_r: field.lora_rank}
  lora_targets: {lora_target_modules: all-linear}
  quantize=nf4: {load_in_4bit: true}
sections:
  older_length:
    if: max_seq_length.stated
    paste: {seq: {max_seq_length: field.seq}}
  liger:
    follow:
      fused_norm: {if: field.objective.sft * (1 - chunks_by_itself), then: field.loss.chunked, else: uses_liger}
  rollout:
    if: generates
    read:
      completion: max_completion_length
      rollout_fraction: {if: colocates, then: vllm_gpu_memory_utilization}
      rollout_sleeps: {if: colocates, then: vllm_enable_sleep_mode}
      rollout_tp: {if: colocates, then: vllm_tensor_parallel_size}
    paste:
      seq: {max_completion_length: field.seq - prompt_length}
      rollout_sleeps=true: {vllm_enable_sleep_mode: true}
    follow:
      rollout_batch:
        if: use_vllm
        then: {if: colocates, else: 0}
        else:
          if: steps_per_generation
          then: field.micro_batch * steps_per_generation
          else: {if: generation_batch_size, then: "max(1, generation_batch_size // field.dp)"}
    assumptions:
      - {if: 1 - max_prompt_length.stated, note: "nothing caps the prompt, which is taken as 512 tokens; --seq gives prompt plus completion"}
    unmodelled:
      cast_lm_head_to_fp32: the fp32 output layer is not counted (adds memory)
      use_transformers_continuous_batching, use_transformers_paged: the paged cache is priced as a plain one
      local_rollout_forward_batch_size: generation is priced by the field rollout_batch
      max_tool_calling_iterations: priced as one turn
unmodelled:
  - reward_model_name_or_path, reward_model_path: the reward model is not counted (adds memory)
    teacher_model_name_or_path: the teacher and its logits are not counted (adds memory)
    model_init_kwargs.quantization_config: priced without it
    use_weighting: its copy of the logits is not counted (adds memory)
  - {key: launch.program, if: {key: trainer_kind, is: online}, note: "priced as DPO, without generation (adds memory)"}
  - {key: padding_free, if: padding_free * (1 - field.objective.sft), note: priced as padded (saves memory)}
assumptions:
  - if: 1 - launch.command.stated
    note: TRL's script picks the objective, which is inferred here from the file's keys and path; --set objective=NAME changes it
  - {key: lora_target_parameters, note: priced as adapters on the experts of every layer}
  - if: is_older
    note: the recipe has keys that TRL has since dropped, so it takes the defaults of TRL 0.18
  - if: (1 - generates) * (1 - max_length.stated) * (1 - max_seq_length.stated)
    note: max_length is TRL's default of 1024; if the recipe sets it to null, --seq gives the length of the longest sample
harmless:
  model_init_kwargs: use_cache trust_remote_code revision low_cpu_mem_usage
  .: >-
    env lora_alpha use_rslora bnb_4bit_* router_aux_loss_coef disable_dropout chat_template* eos_token pad_token truncation_mode
    shuffle_dataset packing_strategy pad_to_multiple_of completion_only_loss assistant_only_loss test_split_size
    ignore_bias_buffers precompute_ref_batch_size loss_weights ld_alpha rpo_alpha f_* label_smoothing discopop_tau sync_ref_model
    ref_model_* num_generations_eval ds3_gather_for_generation temperature top_p top_k min_p repetition_* cache_implementation
    vllm_server_* vllm_model_impl vllm_structured_outputs_regex vllm_guided_decoding_regex vllm_group_port
    vllm_max_model_len* vllm_importance_* num_iterations epsilon* delta sapo_* vespo_* importance_sampling_level reward_weights
    multi_objective_aggregation scale_rewards mask_truncated_completions top_entropy_quantile entropy_* use_adaptive_entropy
    off_policy_mask_threshold use_bias_correction_kl num_completions_to_print transformers_continuous_batching_config
    normalize_advantages reward_clip_range benchmarks callbacks system_prompt overwrite_hub_revision wandb_* cosine_* code_*
    parallel_code_exec_per_proc *_router_url ioi_provider max_completion_len soft_punish_cache auto_insert_empty_system_msg
    num_machines machine_rank main_process_* pass_rate_* output_dataset_name missing_eos_penalty stop_token num_ppo_epochs
    num_mini_batches sft_model_path
