# The keys of Hugging Face's TrainingArguments. The tools that build on it start from this table.
# Each says under `derived`, `defaults` and `aliases` how its own keys give the names used here.
description: The flags of a script that uses Hugging Face's Trainer
runtime: transformers
model: model_name_or_path
files:
  config: {is: base}
  fsdp_config: {is: value}
  accelerator_config: {is: value}
  launch.config_file: {is: accelerate}
  deepspeed: {is: deepspeed}
defaults:
  per_device_train_batch_size: 8
  per_device_eval_batch_size: 8
  gradient_accumulation_steps: 1
  gradient_checkpointing: false
  optim: adamw_torch_fused
derived:
  length: [max_length, max_seq_length, model_max_length, block_size]
  # The model is loaded in fp32, not in 16 bits.
  loads_wide: {key: [dtype, torch_dtype], default: float32, is: float32 fp32}
  # Of a 16-bit model, the tool widens the weights that it trains.
  widens_trained: false
  is_mixed: {if: bf16, then: true, else: {key: fp16, default: false}}
  # Every batch is as long as the cap, and has no padding.
  is_packed: {key: packing, default: false}
  uses_liger: {key: use_liger_kernel, default: false}
read:
  # A script's name is the only hint of what it learns.
  objective: [{key: launch.program, cases: {"*dpo* *orpo*": dpo, "*kto*": kto, "*grpo*": grpo, "*reward*": reward}, else: []}]
  seq: length
  micro_batch: per_device_train_batch_size
  micro_batches: gradient_accumulation_steps
  devices: launch.visible_devices
  recompute: {if: gradient_checkpointing, then: full, else: none}
  offload_activations: gradient_checkpointing_kwargs.offload
  autocast: is_mixed
  attention:
    key: attn_implementation
    cases:
      "*flash* fa2 fa3 fa4 xformers flex* sage*": flash
      sdpa auto: sdpa
      eager disabled: eager
    else: {word: sdpa, note: priced as sdpa}
  loss: {if: uses_liger, then: {if: {key: liger_kernel_config.fused_linear_cross_entropy, default: true}, then: chunked}}
  optimizer:
    key: optim
    cases:
      "*galore* *apollo* *lomo": {word: adamw, note: priced as AdamW (saves memory)}
      "*ademamix*8bit": {word: amsgrad, note: priced as three whole moments (saves memory)}
      "*ademamix* grokadamw": amsgrad  # Each keeps three values for a weight.
      "*lion*8bit rmsprop_bnb_8bit": {word: adamw_8bit, note: "priced with two moments, not one (saves memory)"}
      "*8bit *fp8": adamw_8bit
      "*4bit": adamw_4bit
      adamw_torch: adamw_foreach
      adamw_torch_fused adamw_apex_fused adamw_hf adamw_torch_npu_fused adamw_torch_xla paged_adamw* adamw: adamw
      "*lion* rmsprop* adagrad": sgd  # Each keeps one value for a weight.
      sgd: sgd_no_momentum
      adafactor: adafactor
      muon: muon
    else: {word: adamw, note: priced as AdamW}
  paged_optimizer: {if: {key: optim, is: paged*}, then: true}
choices:
  lora_targets: {"*": all_linear, all: all_linear, all-linear: all_linear, c_proj: [o_proj, down_proj], W_pack: q_proj, gate: [], router: []}
  trained_ends: {"*": [], wte: embedding, word_embeddings: embedding, embed_in: embedding, embed_out: output, score: [], classifier: [], norm: []}
follow:
  # DeepSpeed casts the whole model, adapters included, and runs it without autocast.
  autocast: {if: &deepspeed field.sharding.zero1 + field.sharding.zero2 + field.sharding.zero3 + field.sharding.none * deepspeed.stated, then: false}
  adapter_bytes: {if: *deepspeed, then: {if: is_mixed * field.lora_rank, then: 2}}
  trained_bytes: {if: *deepspeed, else: {if: widens_trained * (1 - field.trains_weights), then: 4}}
  precision:
    if: *deepspeed
    then: {if: fp16, then: mixed_fp16, else: {if: is_mixed, then: mixed_bf16, else: fp32}}
    else:
      if: loads_wide
      then: {if: field.autocast, then: amp_bf16, else: fp32}
      else:  # accelerate widens what FSDP trains.
        if: field.trains_weights * (widens_trained + field.sharding.fsdp * field.autocast)
        then: {if: field.autocast, then: amp_bf16, else: fp32}
        else: bf16
  # bitsandbytes keeps fp32 moments whatever the weights' type.
  moment_bytes: {if: {key: optim, is: "*32bit paged_adamw paged_lion"}, then: 4}
  # The shorter sequences of a batch are padded, and sdpa then needs a mask.
  dense_mask: field.attention.sdpa * (1 - is_packed) * (field.micro_batch + field.objective.dpo + field.objective.reward > 1)
  # FSDP as accelerate runs it, whether the file or a plan turns it on.
  sync_each_batch: {if: field.sharding.fsdp, then: {key: accelerator_config.gradient_accumulation_kwargs.sync_each_batch, default: false}}
  fsdp_wraps_ends: {if: field.sharding.fsdp * (field.fsdp_version == 2), then: true}
  reduce_bytes: {if: field.sharding.fsdp * (field.fsdp_version == 2) * field.autocast, then: 2}
paste:
  micro_batch: {per_device_train_batch_size: field.micro_batch}
  micro_batches: {gradient_accumulation_steps: field.micro_batches}
  recompute=full: {gradient_checkpointing: true}
  recompute=none: {gradient_checkpointing: false}
  attention=flash: {attn_implementation: flash_attention_2}
  loss=chunked: {use_liger_kernel: true}
  optimizer=adamw_8bit: {optim: adamw_torch_8bit}  # Unlike bitsandbytes' one, it also works under FSDP2.
  sharding=fsdp: {fsdp: full_shard auto_wrap, fsdp_config.version: 2}
  sync_each_batch=true: {accelerator_config.gradient_accumulation_kwargs.sync_each_batch: true}
sections:
  liger:  # A section's rules follow those above, so this one sees the loss.
    follow:
      # One switch gives Liger's loss and its norms.
      fused_norm: {if: field.objective.sft * (1 - liger_kernel_config.stated), then: field.loss.chunked, else: {if: uses_liger, then: {key: liger_kernel_config.rms_norm, default: true}}}
  fsdp:
    if: {key: fsdp, is: "*shard* *auto_wrap* true"}
    read:
      sharding: {if: {key: fsdp, is: "*no_shard*"}, then: {word: none}, else: fsdp}
      fsdp_version: {key: [fsdp_version, fsdp_config.fsdp_version, fsdp_config.version], default: {if: {key: fsdp, is: "true"}, then: 2, else: 1}}
      reshard_after_forward:
        - {if: {key: fsdp, is: "*shard_grad_op* *zero2*"}, then: false}
        - key: [fsdp_config.fsdp_reshard_after_forward, fsdp_config.reshard_after_forward, fsdp_config.fsdp_sharding_strategy, fsdp_config.sharding_strategy]
          cases: {false shard_grad_op hybrid_shard_zero2: false}
          else: true
      offload_params: &offloads [{if: {key: fsdp, is: "*offload*"}, then: true}, fsdp_config.fsdp_offload_params, fsdp_config.offload_params, fsdp_config.cpu_offload]
      offload_optimizer: *offloads
      recompute: {if: &checkpoints [fsdp_config.fsdp_activation_checkpointing, fsdp_config.activation_checkpointing], then: full}
    paste:
      offload_params=true: {fsdp_config.cpu_offload: true}
    sections:
      second:
        if: field.fsdp_version == 2
        read: {recompute_parts: *checkpoints}
    unmodelled:
      - {key: fsdp, if: {key: fsdp, is: "*hybrid*"}, note: "priced as sharded over all devices, not within a node; set dp_shard (adds memory)"}
      - {key: [fsdp_config.fsdp_forward_prefetch, fsdp_config.forward_prefetch], note: one more gathered layer in forward (adds memory)}
    harmless:
      fsdp_config: >-
        *cpu_ram_efficient_loading *state_dict_type *sync_module_states *use_orig_params *min_num_params
        *transformer_layer_cls_to_wrap *auto_wrap_policy *backward_prefetch *limit_all_gathers
        *cpu_offload_pin_memory
  trainer:
    unmodelled:
      - torch_compile, torch_compile_backend, torch_compile_mode: "the model is priced as eager, not compiled (saves memory)"
        label_smoothing_factor: "the loss is priced without smoothing, which needs whole logits (adds memory)"
        use_cpu, no_cuda: priced as if on the device
      - {key: gradient_checkpointing_kwargs.every_n_layers, if: gradient_checkpointing_kwargs.every_n_layers > 1, note: every layer is priced as recomputed (adds memory)}
      - {key: per_device_eval_batch_size, if: {if: evaluates, then: per_device_eval_batch_size > 3 * field.micro_batch}, note: "evaluation is not priced, and its batch is far larger than training's (adds memory)"}
      - {key: parallelism_config, note: "pass accelerate's file, or set tp and cp"}
    derived:
      evaluates: {key: [eval_strategy, evaluation_strategy], is: steps epoch}
    assumptions:
      - if: {if: length, then: 1 - is_packed}
        note: the length is a cap, and the figures are for a batch that reaches it
      - {if: {if: length, then: false, else: true}, note: "the recipe caps no length; --seq gives that of the longest sample"}
      - {if: auto_find_batch_size, note: "auto_find_batch_size halves the batch until it fits; the figures are for the stated one"}
    harmless:
      accelerator_config accelerator_config.gradient_accumulation_kwargs liger_kernel_config gradient_checkpointing_kwargs: "*"
      .: >-
        output_dir overwrite_output_dir do_* eval_* per_device_eval_batch_size prediction_loss_only
        learning_rate weight_decay adam_* max_grad_norm num_train_epochs max_steps lr_* warmup_* log_*
        logging_* save_* seed data_seed tf32 *_full_eval fp16_opt_level half_precision_backend local_rank
        ddp_* dataloader_* debug run_name disable_tqdm remove_unused_columns label_names load_best_model_at_end
        metric_for_best_model greater_is_better ignore_data_skip optim_args optim_target_modules group_by_length
        length_column_name report_to project trackio_* skip_memory_metrics push_to_hub* hub_* resume_from_checkpoint
        include_* full_determinism torch_empty_cache_steps
        neftune_noise_alpha batch_eval_metrics average_tokens_across_devices use_cache
        restore_callback_states_from_checkpoint dataset* *_file data_path cache_dir token trust_remote_code
        model_revision tokenizer_name* use_fast_tokenizer preprocessing_num_workers overwrite_cache streaming
        max_train_samples max_eval_samples validation_split_percentage low_cpu_mem_usage
        train_sampling_strategy enable_jit_checkpoint predict_with_generate fsdp_transformer_layer_cls_to_wrap generation_* sortish_sampler
