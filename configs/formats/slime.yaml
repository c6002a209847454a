# The keys and defaults are those of slime/utils/arguments.py and slime/backends/megatron_utils in THUDM/slime 624b824a.
description: A script that starts slime, whose trainer is Megatron
runtime: megatron
arguments: {inverts: true}
environment: train_env_vars
defaults: {actor_num_nodes: 1, actor_num_gpus_per_node: 8, n_samples_per_prompt: 1, loss_type: policy_loss, context_parallel_size: 1}
derived:
  longest_sample: [rollout_max_context_len, rollout_max_prompt_len + rollout_max_response_len, rollout_max_response_len]
  longest: [longest_sample, 0]
  is_quantized: {if: launch.env.OPEN_TRAINING_INT4_FAKE_QAT_FLAG, then: true, else: {key: hf_checkpoint, is: "*fp8* *int4* *fp4*"}}
  shares_devices: {if: colocate, then: {if: is_quantized, then: false, else: true}}
  has_linear_layers: {key: spec, is: "*qwen3_5* *qwen3_next*"}
  generates: {if: {key: loss_type, is: sft_loss}, then: false, else: {if: debug_train_only, then: false, else: true}}
flags:
  # Samples are packed up to a budget of tokens for each device. One that is longer goes alone.
  seq_length: {if: use_dynamic_batch_size, then: "max(max_tokens_per_gpu * context_parallel_size, longest)", else: [longest_sample, seq_length]}
  micro_batch_size: {if: use_dynamic_batch_size, then: 1, else: micro_batch_size}
  global_batch_size: [global_batch_size, rollout_batch_size * n_samples_per_prompt // num_steps_per_rollout]
  bf16: {if: fp16, else: true}
  use_distributed_optimizer: true
  no_create_attention_mask_in_dataloader: true
  attention_output_gate: [attention_output_gate, use_gated_attention]
  tokenizer_type: []
  # These specs take their layers from the model's config.json, where every fourth has full attention.
  experimental_attention_variant: {if: has_linear_layers, then: {word: gdn}, else: experimental_attention_variant}
  linear_attention_freq: {if: has_linear_layers, then: 4, else: linear_attention_freq}
read:
  devices: actor_num_nodes * actor_num_gpus_per_node
  norms_per_layer: {if: post_self_attn_layernorm, then: {if: post_mlp_layernorm, then: 4, else: 3}}
  allocator: {if: launch.env.SLIME_ENABLE_EXPANDABLE_SEGMENTS, then: expandable}
follow:
  seq: {if: use_dynamic_batch_size, then: "max(max_tokens_per_gpu * field.cp, longest)"}
needs:
  seq: neither --max-tokens-per-gpu nor --rollout-max-response-len caps a sample; pass --seq N
sections:
  rollout:
    if: generates
    read:
      objective: grpo
      # The reference's weights wait on the host, and are copied into the policy's own.
      reference_model: none
      rollout_batch: {if: shares_devices, else: 0}
      rollout_fraction: {if: shares_devices, then: {key: sglang_mem_fraction_static, default: 0.8}}
      rollout_sleeps: {if: shares_devices, then: true}
      rollout_tp: {if: shares_devices, then: rollout_num_gpus_per_engine}
      parked: {if: shares_devices, then: {word: "weights,optimizer"}}
    unmodelled:
      - {key: colocate, if: {if: colocate, then: is_quantized}, note: "the rollout phase, whose engine holds a quantized checkpoint"}
    assumptions:
      - {if: {if: shares_devices, then: 1 - sglang_mem_fraction_static.stated}, note: "SGLang chooses its share of the device, which is taken as 0.8"}
      - {if: 1 - rollout_max_context_len.stated - rollout_max_prompt_len.stated > 0, note: "nothing caps the prompt, so a long one may make a sample longer than seq"}
assumptions:
  - {key: max_tokens_per_gpu, if: use_dynamic_batch_size, note: "a micro-batch is priced as one sequence that fills this budget on each device, or as the longest sample"}
unmodelled:
  - recompute_loss_function: the loss is priced as kept (saves memory)
    only_train_params_name_list, freeze_params_name_list, freeze_indexer: frozen weights; full training is priced (saves memory)
    custom_model_provider_path: this model; the given flags are priced
    megatron_config_path, custom_config_path: settings in that file; only the given flags are priced
    use_stateless_adam: Adam's moments are priced as kept (saves memory)
    use_routing_replay, use_rollout_routing_replay: the recorded choices of the routers (adds memory)
    allgather_cp: this exchange between context-parallel ranks
  - {key: advantage_estimator, if: {key: advantage_estimator, is: ppo}, note: "the critic, which is trained in a phase of its own (adds memory)"}
  - {key: log_probs_max_tokens_per_gpu, if: log_probs_max_tokens_per_gpu > max_tokens_per_gpu, note: the larger batches of the pass without gradients (adds memory)}
refused:
  - {key: train_backend, if: {key: train_backend, is_not: megatron}, note: memest reads slime's Megatron backend only}
  - debug_rollout_only: this run trains nothing
harmless: >-
  sglang_* router_* rollout_* prefill_num_servers num_gpus_per_node offload offload_train offload_rollout release_train update_weight* custom_*
  model_name megatron_to_hf_mode qwen_gdn_backend over_sampling_batch_size partial_rollout mask_offpolicy_* keep_old_actor use_fault_tolerance num_rollout num_epoch
  disable_rollout_global_dataset prompt_data apply_chat_template* *_key multimodal_keys start_rollout_id balance_* skip_eval_before_train
  n_samples_per_eval_prompt ref_* num_critic_only_steps critic_* eps_clip* value_clip kl_* use_kl_loss use_unbiased_kl entropy_coef gamma lambd
  normalize_advantages disable_compute_advantages_and_returns disable_grpo_std_normalization disable_rewards_normalization
  use_rollout_entropy use_rollout_logprobs get_mismatch_metrics reset_optimizer_states use_tis tis_* use_opsm opsm_* use_opd opd_*
  disable_wandb_random_suffix use_tensorboard tb_* load_* dump_details memory_* check_weight_update_equal http_proxy use_distributed_post
  rm_* group_rm fetch_trajectory_retry_times min_batch_collection_ratio loss_mask_type data_pad_size_multiplier megatron_deepgemm_*
  enable_mtp_training ci_* use_slime_router
