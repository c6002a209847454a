# The keys and defaults are those of swift/megatron/arguments/megatron_args.py in ms-swift 3602360a.
description: The command line or YAML of ms-swift's megatron pt, sft and rlhf
base: megatron-args
model: model
environment: ENV
unset: none
files:
  config: {is: base}
fields: {lora_targets: all_linear}
defaults:
  micro_batch_size: 1
  global_batch_size: 16
  recompute_granularity: selective
  cross_entropy_loss_fusion: true
  attention_softmax_in_fp32: true
  expert_tensor_parallel_size: 1
  moe_router_dtype: fp32
  moe_token_dispatcher_type: alltoall
  moe_grouped_gemm: true
  tuner_type: full
  lora_rank: 8
  lora_dropout: 0.05
  freeze_vit: true
  freeze_aligner: true
  max_completion_length: 512
  vllm_gpu_memory_utilization: 0.9
aliases:
  tuner_type: [train_type]
derived:
  rlhf_type: {if: {key: launch.command, is: "*rlhf"}, then: {word: dpo}, else: {word: sft}}
  generates: {key: rlhf_type, is: grpo}
  prompt_length: {key: max_length, default: 512}
  has_adapters: {key: tuner_type, is_not: full}
  is_half: {if: fp16, then: true, else: {key: torch_dtype, default: bfloat16, is: float16}}
  colocates: {if: {key: use_vllm, default: true}, then: {key: vllm_mode, default: colocate, is: colocate}, else: false}
  node_count: [launch.env.NNODES, 1]
flags:
  seq_length: {if: generates, then: prompt_length + max_completion_length, else: [{if: packing, then: packing_length}, max_length, seq_length]}
  fp16: is_half
  bf16: {if: is_half, else: {key: bf16, default: {key: torch_dtype, default: bfloat16, is: bfloat16}}}
  accumulate_allreduce_grads_in_fp32: {if: accumulate_allreduce_grads_in_fp32, then: true, else: {key: main_grads_dtype, default: fp32, is: fp32}}
  grad_reduce_in_bf16: {key: main_grads_dtype, is: bf16}
  recompute_granularity: {key: recompute_granularity, cases: {none: null, selective: selective, full: full}}
  moe_router_dtype: {key: moe_router_dtype, cases: {none: null, fp32: fp32, fp64: fp64}}
  attention_backend: {key: attention_backend, default: flash, cases: {flash*: flash}, else: [attention_backend]}
  use_distributed_optimizer: {if: {key: optimizer, is: "*muon"}, else: {key: use_distributed_optimizer, default: true}}
  mtp_use_repeated_layer: mtp_shared_weights
  no_create_attention_mask_in_dataloader: true
read:
  devices: launch.env.NPROC_PER_NODE * node_count
  objective: {key: rlhf_type, cases: {sft gkd: null, dpo: dpo, kto: kto, rm: reward, grpo: grpo}}
  lora_rank: {if: has_adapters, then: lora_rank}
  lora_dropout: {if: has_adapters, then: lora_dropout}
  lora_targets: {if: has_adapters, then: target_modules}
  trained_ends: {if: has_adapters, then: modules_to_save}
choices:
  lora_targets:
    {all-linear: all_linear, all-embedding: embed_tokens, all-router: [], linear_qkv: [q_proj, k_proj, v_proj], linear_proj: o_proj,
     linear_fc1: [gate_proj, up_proj], linear_fc2: down_proj, "*": all_linear}
  trained_ends: {word_embeddings: embedding, output_layer: output, "*": []}
needs:
  devices: ms-swift takes it from NPROC_PER_NODE and NNODES; pass --devices N
  seq: without --max_length only the model's context caps a sample; pass --seq N
sections:
  plan:
    paste:
      seq: {max_length: field.seq}
      etp: {expert_tensor_parallel_size: field.etp}
      recompute=none: {recompute_granularity: none}
      lora_rank: {tuner_type: lora, lora_rank: field.lora_rank}
      lora_targets: {target_modules: all-linear}
  rollout:
    if: generates
    read:
      completion: max_completion_length
      reference_model: {if: {key: beta, default: 0.04}, then: device, else: none}
      rollout_fraction: {if: colocates, then: vllm_gpu_memory_utilization}
      rollout_batch: {if: colocates, else: 0}
      rollout_sleeps: {if: colocates, then: {if: sleep_level, then: true, else: false}}
      rollout_tp: {if: colocates, then: vllm_tensor_parallel_size}
      parked: {if: colocates, then: {union: [{if: offload_model, then: {word: weights}}, {if: offload_optimizer, then: {word: optimizer}}]}}
  vision:
    if: has_module.vision
    module: vision
    read:
      freeze: {if: {key: tuner_type, is: lora_llm}, then: false, else: {if: freeze_vit, then: true}}
      recompute: {if: {key: vit_gradient_checkpointing, default: 1 - freeze_vit}, then: full, else: none}
    unmodelled:
      max_pixels, launch.env.MAX_PIXELS, launch.env.IMAGE_MAX_TOKEN_NUM, launch.env.VIDEO_MAX_PIXELS:
        images are priced by the fields images and image_tokens
      language_model_only: the vision tower is priced as loaded (saves memory)
  projector:
    if: has_module.projector
    module: projector
    read: {freeze: {if: {key: tuner_type, is: lora_llm}, then: false, else: {if: freeze_aligner, then: true}}}
assumptions:
  - {key: max_length, if: {if: packing, then: false, else: max_length.stated}, note: "every sample is priced at this length; shorter ones need less"}
unmodelled:
  - freeze_llm, freeze_parameters, freeze_parameters_regex, freeze_parameters_ratio: these are priced as trained (saves memory)
    trainable_parameters, trainable_parameters_regex: priced without training these besides (adds memory)
    target_regex: priced as all_linear
    teacher_model: the teacher and its logits are not counted (adds memory)
    reward_model: the reward model is not counted (adds memory)
    megatron_extra_kwargs: these further settings of Megatron
    new_special_tokens: the new rows of the vocabulary are not counted (adds memory)
    multi_turn_scheduler: priced as one turn (adds memory)
    use_ray: the devices of Ray's groups are not read; pass --devices
  - {key: task_type, if: {key: task_type, is_not: causal_lm}, note: "priced as a language model, with one sequence for each sample"}
harmless: >-
  freeze_llm model_type model_name model_author model_kwargs mcore_* bridge_backend adapters ref_* use_hf hub_token check_model merge_lora
  max_shard_size add_version output_dir external_plugins custom_* callbacks report_to logging_steps swanlab_* num_train_epochs max_epochs
  manual_gc_steps metric_for_best_model greater_is_better early_stop_interval ddp_timeout ddp_backend nccl_comm_warmup
  val_dataset* cached_* dataset_* split_dataset_ratio load_* streaming lazy_tokenize columns strict train_dataloader_shuffle
  group_by_length padding_free mlp_padding_free packing_* sequence_packing_scheduler cp_partition_mode truncation_strategy
  template* system agent_template *_thinking add_non_thinking_prefix response_prefix norm_bbox max_model_len attn_impl
  lora_bias lora_dtype use_rslora vit_* aligner_lr mtp_decoder_input_detach apply_dsa_kernel_fusion use_fused_mhc linear_decoupled_in_proj
  enable_dft_loss enable_channel_loss num_labels problem_type mrl_dims loss_type rpo_alpha reference_free label_smoothing f_divergence_type
  *desirable_weight calculate_kl center_rewards_coefficient teacher_* offload_teacher_model offload_bridge gkd_logits_topk lmbda seq_kd sft_alpha
  generation_batch_size steps_per_generation num_generations* num_iterations *importance_sampling_* tau_* real_tau fipo_* epsilon* delta
  repetition_* vllm_* reward_* cosine_* soft_* dynamic_sample max_resample_times overlong_filter scale_rewards advantage_estimator
  kl_in_reward off_policy_* top_entropy_quantile router_replay_mode sync_ref_model async_generate move_model_batches max_turns
  completion_length_limit_scope *gym_env
