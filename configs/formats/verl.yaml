# verl's trainers share the keys of the model and of each backend; verl-sft moves those sections.
description: verl's PPO and GRPO trainer, as a command line or Hydra's YAML
runtime: transformers
model: [actor_rollout_ref.model.hf_config_path, actor_rollout_ref.model.path]
files:
  defaults: {is: base, stock: &stock "_self_ reward_manager* ppo_trainer* ppo_megatron_trainer* _generated_ppo* dapo_trainer* dapo_megatron_trainer* one_step_off_ppo* fully_async_ppo*"}
  config_name: {is: base, folder: config_path, stock: *stock}
# verl's own files take these from another key, as the rules here do.
unset: "${oc.select*"
defaults:
  trainer.nnodes: 1
  trainer.n_gpus_per_node: 8
  data.max_prompt_length: 512
  data.max_response_length: 512
  actor_rollout_ref.rollout.n: 1
  actor_rollout_ref.actor.ppo_mini_batch_size: 256
derived:
  uses_megatron:
    - {if: {key: actor_rollout_ref.actor.strategy, is: megatron}, then: true}
    - {if: {key: config_name, is: "*megatron_trainer*"}, then: true}
    - {if: {key: defaults, is: "*megatron*"}, then: true, else: false}
  strategy: {key: actor_rollout_ref.actor.strategy, default: {word: fsdp}}
  length: data.max_prompt_length + data.max_response_length
  step_rows: actor_rollout_ref.actor.ppo_mini_batch_size * actor_rollout_ref.rollout.n
  is_dynamic: {key: actor_rollout_ref.actor.use_dynamic_bsz, default: false}
  token_budget: {key: actor_rollout_ref.actor.ppo_max_token_len_per_gpu, default: 16384}
  device_rows: actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu
  shared_rows: actor_rollout_ref.actor.ppo_micro_batch_size
  ulysses: [actor_rollout_ref.actor.ulysses_sequence_parallel_size, actor_rollout_ref.actor.fsdp_config.ulysses_sequence_parallel_size]
  fuses_loss: {key: [actor_rollout_ref.model.use_fused_kernels, actor_rollout_ref.actor.use_fused_kernels], default: false}
  trains_entropy: {if: actor_rollout_ref.actor.entropy_coeff, then: true, else: {key: actor_rollout_ref.actor.calculate_entropy, default: false}}
  has_reference: {if: actor_rollout_ref.actor.use_kl_loss, then: true, else: {key: algorithm.use_kl_in_reward, default: false}}
  has_critic: [critic.enable, {key: algorithm.adv_estimator, default: gae, is: gae}]
read:
  devices: trainer.nnodes * trainer.n_gpus_per_node
  seq: length
  micro_batch: device_rows
  global_batch: {if: is_dynamic, else: step_rows}
follow:
  # Ray starts the workers, so the count of a launcher around the driver does not apply.
  devices: trainer.nnodes * trainer.n_gpus_per_node
  micro_batch:
    if: is_dynamic
    then: (token_budget * field.cp + field.seq - 1) // field.seq
    else: {if: shared_rows, then: "max(1, shared_rows // field.dp)"}
  micro_batches: {if: is_dynamic, then: "max(1, step_rows // (field.dp * field.micro_batch))"}
choices:
  lora_targets: {all-linear: all_linear, linear_qkv: [q_proj, k_proj, v_proj], linear_fc1: [gate_proj, up_proj], "*": all_linear}
assumptions:
  - {if: is_dynamic, note: "use_dynamic_bsz: a pass is priced at its limit of tokens, rounded up to whole sequences"}
  - {if: 1 - is_dynamic, note: "the length is a cap, and the figures are for a batch that reaches it"}
sections:
  model:
    at: actor_rollout_ref.model
    unmodelled:
      tiled_mlp.enabled: the MLP is priced on all tokens at once (saves memory)
      mtp.enable: the layers that predict further tokens; set mtp_layers (adds memory)
      lora_adapter_path: the adapter's own rank and targets apply; set lora_rank and lora_targets
      exclude_modules: these matrices are priced with adapters (saves memory)
    harmless:
      .: _target_ path hf_config_path tokenizer_path use_shm trust_remote_code custom_chat_template external_lib lora_alpha use_remove_padding use_fused_kernels fused_kernel_options
      tiled_mlp mtp: "*"
      override_config override_config.model_config: "*_dropout *_pdrop max_position_embeddings rope_* model_config moe_config"
  fsdp:
    if: 1 - uses_megatron
    read:
      sharding: fsdp
      fsdp_version: {key: strategy, cases: {fsdp: 1, fsdp2: 2}, else: {word: 2, note: priced as FSDP2}}
      fsdp_wraps_ends: {key: strategy, is_not: fsdp}
      autocast: true
      cp: ulysses
      cp_algorithm: all_to_all
      # FlashAttention's cross-entropy writes the gradient over the logits, unless the entropy needs them.
      loss: {if: fuses_loss, then: chunked, else: {if: trains_entropy, then: compiled, else: in_place}}
    follow:
      loss_rows: {if: field.loss.chunked, then: 512}
    sections:
      model:
        at: actor_rollout_ref.model
        read:
          recompute: {if: {key: enable_gradient_checkpointing, default: true}, then: full, else: none}
          offload_activations: enable_activation_offload
          attention:
            key: [override_config.attn_implementation, override_config._attn_implementation]
            default: flash_attention_2
            cases: {"*flash* flex*": flash, sdpa: sdpa, eager: eager}
          fused_norm: use_liger
          lora_rank: {key: lora_rank, default: 0}
          lora_targets: {if: lora_rank, then: target_modules}
        paste:
          recompute=full: {enable_gradient_checkpointing: true}
          recompute=none: {enable_gradient_checkpointing: false}
          offload_activations=true: {enable_activation_offload: true}
          loss=chunked: {use_fused_kernels: true}
          lora_rank: {lora_rank: field.lora_rank}
          lora_targets: {target_modules: all-linear}
        follow:
          lora_targets: {if: (field.lora_rank > 0) * (lora_rank * target_modules.stated == 0), then: {word: all_linear}}
      engine:
        at: actor_rollout_ref.actor.fsdp_config
        read:
          precision: {key: model_dtype, default: fp32, cases: {fp32 float32: amp_bf16, bf16 bfloat16 fp16 float16: bf16}}
          reduce_bytes: {key: mixed_precision.reduce_dtype, default: fp32, cases: {"*16": 2}, else: 4}
          reshard_after_forward: reshard_after_forward
          shard_size: {if: fsdp_size > 0, then: fsdp_size}
          offload_params: &offloads {if: {if: offload_policy, then: field.fsdp_version == 2}, then: true}
          offload_optimizer: *offloads
          parked: &parked
            if: param_offload
            then: {if: optimizer_offload, then: {word: "weights,optimizer"}, else: {word: weights}}
            else: {if: optimizer_offload, then: {word: optimizer}}
        paste:
          parked: {param_offload: true, optimizer_offload: true}
        unmodelled:
          - {key: forward_prefetch, note: one more gathered layer in forward (adds memory)}
          - {key: wrap_policy.min_num_params, note: each layer is priced as one unit}
          - {key: [mixed_precision.param_dtype, dtype], if: {key: [mixed_precision.param_dtype, dtype], is: "*32"}, note: compute is priced in 16 bits (adds memory)}
        harmless:
          .: _target_ _group_ use_orig_params seed full_determinism entropy_* use_torch_compile forward_only strategy ulysses_sequence_parallel_size
          wrap_policy mixed_precision: transformer_layer_cls_to_wrap buffer_dtype
      optimizer:
        at: actor_rollout_ref.actor.optim
        read:
          optimizer:
            key: optimizer
            default: AdamW
            cases:
              AdamW Adam: {if: override_optimizer_config.fused, then: {word: adamw}, else: {word: adamw_foreach}}
              "*AdamW8bit *Adam8bit *AdamWFp8": adamw_8bit
              "*AdamW4bit": adamw_4bit
              _AdamW: adamw
              Adafactor: adafactor
            else: {word: adamw, note: priced as AdamW}
          paged_optimizer: {key: optimizer, is: Paged*}
        harmless:
          .: _target_ _group_ optimizer_impl lr lr_* *_lr min_lr_ratio num_cycles warmup_* total_training_steps weight_decay* betas clip_grad use_checkpoint_*
          override_optimizer_config: eps bf16_stochastic_round overlap_* use_precision_aware_optimizer
  megatron:
    if: uses_megatron
    read:
      runtime: {word: megatron}
      loss: {if: fuses_loss, then: chunked, else: unfused}
    sections:
      engine:
        at: actor_rollout_ref.actor.megatron
        read:
          tp: {key: tensor_model_parallel_size, default: 1}
          pp: {key: pipeline_model_parallel_size, default: 1}
          vpp: virtual_pipeline_model_parallel_size
          cp: {key: context_parallel_size, default: 1}
          ep: {key: expert_model_parallel_size, default: 1}
          etp: expert_tensor_parallel_size
          sharding: {if: {key: use_distributed_optimizer, default: true}, then: zero1, else: none}
          precision: {key: dtype, default: bfloat16, cases: {bfloat16 bf16: mixed_bf16, float16 fp16: mixed_fp16}}
          gradient_bytes: {if: {key: override_ddp_config.grad_reduce_in_fp32, default: true}, then: 4, else: 2}
          vocab_multiple: 1
          parked: *parked
        paste:
          tp: {tensor_model_parallel_size: field.tp}
          pp: {pipeline_model_parallel_size: field.pp}
          cp: {context_parallel_size: field.cp}
          ep: {expert_model_parallel_size: field.ep}
        follow:
          sequence_parallel: {if: {key: sequence_parallel, default: true}, then: field.tp > 1, else: false}
        harmless:
          .: _target_ _group_ strategy grad_offload seed use_dist_checkpointing dist_checkpointing_* *_mbridge use_remove_padding forward_only
          override_ddp_config: overlap_* bucket_size average_in_collective
        sections:
          layers:
            at: override_transformer_config
            derived:
              by_block: {if: {key: recompute_granularity, is: full}, then: {key: recompute_method, is: block}, else: false}
            read:
              recompute: {if: by_block, then: none, else: {key: recompute_granularity, default: none, cases: {full: full, selective: selective, none: {word: none}}}}
              recompute_group: {if: {key: recompute_method, is: uniform}, then: recompute_num_layers}
              full_recompute: {if: by_block, then: recompute_num_layers}
              recompute_ops: recompute_modules
              attention: {key: attention_backend, default: flash, cases: {flash fused auto: flash, unfused local: eager}}
              embedding_takes_slot: account_for_embedding_in_pipeline_split
              output_takes_slot: account_for_loss_in_pipeline_split
              fused_wgrad: {key: gradient_accumulation_fusion, default: false}
              fused_activation: bias_activation_fusion
              fused_permute: moe_permute_fusion
              moe_kernel: {key: moe_grouped_gemm, cases: {true: grouped, false: loop}}
              moe_dispatcher: moe_token_dispatcher_type
              router_fp32: {key: moe_router_dtype, is: fp32 fp64}
              fp8: {if: fp8.stated, then: {key: fp8_recipe, default: {word: delayed}}}
            unmodelled:
              num_layers_in_first_pipeline_stage, num_layers_in_last_pipeline_stage, pipeline_model_parallel_layout: >-
                the layers are priced as spread evenly; set layers_per_chunk
            harmless: >-
              apply_rope_fusion bias_dropout_fusion masked_softmax_fusion persist_layer_norm deallocate_pipeline_outputs
              moe_enable_deepep moe_shared_expert_overlap *_coeff moe_router_load_balancing_type use_flash_attn
      optimizer:
        at: actor_rollout_ref.actor.optim
        read:
          optimizer: {key: optimizer, default: adam, cases: {adam: adamw, sgd: sgd}, else: {word: adamw, note: priced as AdamW}}
          offload_optimizer: override_optimizer_config.optimizer_cpu_offload
          offload_fraction: override_optimizer_config.optimizer_offload_fraction
        unmodelled:
          - key: override_optimizer_config.use_precision_aware_optimizer
            if: {if: override_optimizer_config.use_precision_aware_optimizer, then: 1 - field.offload_optimizer}
            note: the master weights and moments are priced in fp32 (saves memory)
      lora:
        at: actor_rollout_ref.model.lora
        read:
          lora_rank: {key: rank, default: 0}
          lora_targets: {if: rank, then: target_modules}
          lora_dropout: {if: rank, then: dropout}
          dora: {if: rank, then: {key: type, is: dora}}
        follow:
          lora_targets: {if: (field.lora_rank > 0) * (rank * target_modules.stated == 0), then: {word: all_linear}}
        unmodelled: {exclude_modules: these matrices are priced with adapters (saves memory)}
        harmless: alpha merge dropout_position lora_* a2a_experimental dtype adapter_path freeze_*
  reinforcement:
    read:
      objective: {if: has_critic, then: ppo, else: grpo}
    paste:
      seq: {data.max_response_length: field.seq - data.max_prompt_length}
      micro_batch:
        actor_rollout_ref.actor.use_dynamic_bsz: {if: is_dynamic, then: false}
        actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu: field.micro_batch
        actor_rollout_ref.rollout.log_prob_micro_batch_size_per_gpu: field.micro_batch
        actor_rollout_ref.ref.log_prob_micro_batch_size_per_gpu: field.micro_batch
      rollout_sleeps=true: {actor_rollout_ref.rollout.free_cache_engine: true}
    derived:
      parks_reference: [actor_rollout_ref.ref.megatron.param_offload, actor_rollout_ref.actor.megatron.param_offload, false]
      pass_rows: {if: is_dynamic, else: device_rows}
      pass_tokens: {if: is_dynamic, then: token_budget}
      critic_tokens: {key: critic.ppo_max_token_len_per_gpu, default: 32768}
      parks_critic: [critic.model.fsdp_config.optimizer_offload, critic.megatron.optimizer_offload, false]
      parks_actor: [actor_rollout_ref.actor.fsdp_config.optimizer_offload, actor_rollout_ref.actor.megatron.optimizer_offload, false]
    follow:
      # FSDP always keeps the reference on the host. With adapters, the policy serves as its own.
      reference_model:
        if: has_reference
        then: {if: (field.lora_rank > 0) + uses_megatron * (1 - parks_reference), then: device, else: host}
        else: none
    unmodelled:
      - {key: reward_model.model.path, if: {if: reward_model.enable, then: {if: reward_model.enable_resource_pool, then: false, else: true}}, note: the reward model shares the devices and is not counted (adds memory)}
      - {if: trains_entropy * (1 - fuses_loss), note: "the entropy in the loss: its further tensors of the logits' size (adds memory)"}
      - {key: actor_rollout_ref.actor.calculate_sum_pi_squared, note: further tensors of the logits' size (adds memory)}
      - {key: actor_rollout_ref.actor.use_prefix_grouper, note: each response is priced with a prompt of its own (saves memory)}
    assumptions:
      - if: {if: is_dynamic, then: false, else: {if: [device_rows, shared_rows], then: false, else: true}}
        note: verl needs ppo_micro_batch_size_per_gpu or use_dynamic_bsz; without them a pass has one sequence
      - {key: config_name, if: {key: config_name, is: "*_trainer*"}, note: "the defaults are those of verl's own file of this name"}
    harmless:
      algorithm trainer: "*"
      data: >-
        *_files *_max_samples *_key *_batch_size tokenizer use_shm tool_config_path return_* *shuffle seed dataloader_num_workers
        image_patch_size filter_* truncation trust_remote_code apply_chat_template_kwargs custom_cls sampler datagen
      actor_rollout_ref: nccl_timeout
      actor_rollout_ref.actor: >-
        _target_ rollout_n clip_* tau_* loss_* kl_loss_* policy_loss ppo_epochs shuffle data_loader_seed grad_clip checkpoint
        profiler router_replay load_weight use_torch_compile use_remove_padding entropy_* sum_pi_squared_checkpointing
      reward_model reward_model.model actor_rollout_ref.ref.megatron: "*"
      .: hydra reward_manager custom_reward_function global_profiler transfer_queue ray_kwargs ray_init rollout async_training
    sections:
      vision:
        if: {if: actor_rollout_ref.actor.freeze_vision_tower, then: has_module.vision}
        module: vision
        read: {freeze: true}
      rollout:
        at: actor_rollout_ref.rollout
        derived:
          is_colocated: {key: top.actor_rollout_ref.hybrid_engine, default: true}
          has_engine: {key: name, default: vllm, is_not: hf}
          engine_tp: {key: tensor_model_parallel_size, default: 2}
          engine_pp: {key: pipeline_model_parallel_size, default: 1}
        read:
          rollout_fraction: {if: is_colocated * has_engine, then: {key: gpu_memory_utilization, default: 0.5}, else: 0}
          rollout_sleeps: {key: free_cache_engine, default: true}
          rollout_tp: engine_tp * engine_pp
          rollout_batch: {if: is_colocated, else: 0}
        unmodelled:
          - {key: quantization, note: "the engine's weights are priced in 16 bits, so its cache holds more"}
          - {key: expert_parallel_size, if: expert_parallel_size > engine_tp, note: "the engine's experts are priced as split over its tp only, so its cache holds more"}
        harmless: >-
          _target_ mode temperature top_* prompt_length response_length dtype ignore_eos enforce_eager cudagraph_capture_sizes
          data_parallel_size max_num_* max_model_len enable_* logprobs_mode scheduling_policy load_format log_prob_use_dynamic_bsz
          disable_log_stats do_sample over_sample_rate multi_stage_wake_up calculate_log_probs skip_* quantization_config_file mtp
          layered_summon engine_kwargs val_kwargs multi_turn agent checkpoint_engine trace prometheus profiler layer_name_map
          update_weights_bucket_megabytes limit_images sglang_rollout_mode server
      scoring:
        unmodelled:
          - key: actor_rollout_ref.rollout.log_prob_micro_batch_size_per_gpu
            if: actor_rollout_ref.rollout.log_prob_micro_batch_size_per_gpu > pass_rows
            note: &larger_pass this pass is priced on the actor's smaller batch (adds memory)
          - key: actor_rollout_ref.rollout.log_prob_micro_batch_size
            if: actor_rollout_ref.rollout.log_prob_micro_batch_size > shared_rows
            note: *larger_pass
          - key: actor_rollout_ref.rollout.log_prob_max_token_len_per_gpu
            if: actor_rollout_ref.rollout.log_prob_max_token_len_per_gpu > pass_tokens
            note: *larger_pass
      reference:
        if: has_reference
        unmodelled:
          - key: actor_rollout_ref.ref.log_prob_micro_batch_size_per_gpu
            if: actor_rollout_ref.ref.log_prob_micro_batch_size_per_gpu > pass_rows
            note: *larger_pass
          - key: actor_rollout_ref.ref.log_prob_micro_batch_size
            if: actor_rollout_ref.ref.log_prob_micro_batch_size > shared_rows
            note: *larger_pass
          - key: actor_rollout_ref.ref.log_prob_max_token_len_per_gpu
            if: actor_rollout_ref.ref.log_prob_max_token_len_per_gpu > pass_tokens
            note: *larger_pass
        harmless:
          actor_rollout_ref.ref: >-
            _target_ rollout_n strategy use_torch_compile log_prob_use_dynamic_bsz ulysses_sequence_parallel_size entropy_*
            router_replay fsdp_config profiler load_weight
      critic:
        if: has_critic
        read:
          whole_critic: {if: field.lora_rank, then: {if: [critic.model.lora_rank, critic.model.lora.rank], then: false, else: true}}
        sections:
          fsdp:
            if: 1 - uses_megatron
            paste:
              lora_rank: {actor_rollout_ref.model.lora_rank: field.lora_rank, critic.model.lora_rank: field.lora_rank}
        unmodelled:
          - {key: critic.model.lora_rank, if: {if: critic.model.lora_rank, then: critic.model.lora_rank != field.lora_rank}, note: "the critic is priced with the actor's adapters, or whole where it has none"}
          - critic.model.path: priced as a model of the actor's size, with the actor's settings
          - {key: critic.ppo_micro_batch_size_per_gpu, if: critic.ppo_micro_batch_size_per_gpu > pass_rows, note: *larger_pass}
          - {key: critic_tokens, if: critic_tokens > pass_tokens, note: *larger_pass}
          - key: critic.model.enable_gradient_checkpointing
            if: {key: critic.model.enable_gradient_checkpointing, is: false}
            note: the critic is priced with the actor's recompute (adds memory)
          - {if: parks_actor > parks_critic, note: "the critic is priced as parked like the actor, but its state stays on the device (adds memory)"}
        harmless: {critic critic.model critic.model.fsdp_config critic.megatron: "*"}
