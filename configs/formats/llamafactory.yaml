# The keys and defaults are those of src/llamafactory/hparams in LLaMA-Factory ff6d4d12.
description: LLaMA-Factory's YAML or command line
base: trainer
fields: {lora_targets: all_linear}
defaults:
  stage: sft
  finetuning_type: lora
  cutoff_len: 2048
  max_new_tokens: 1024
  lora_rank: 8
  lora_dropout: 0
  freeze_trainable_layers: 2
  freeze_vision_tower: true
  freeze_multi_modal_projector: true
  double_quantization: true
  flash_attn: auto
derived:
  length: {if: {key: stage, is: ppo}, then: cutoff_len + max_new_tokens, else: cutoff_len}
  loads_wide: false
  widens_trained: {if: pure_bf16, then: false, else: {if: use_badam, then: false, else: true}}
  is_packed: [{if: neat_packing, then: true}, packing, {key: stage, is: pt}]
  uses_liger: [{if: enable_liger_kernel, then: true}, use_liger_kernel, false]
  has_adapters: {key: finetuning_type, cases: {lora oft: true, full freeze: false}}
  node_count: [launch.env.NNODES, 1]
read:
  objective: {key: stage, cases: {sft pt: sft, rm: reward, dpo: dpo, kto: kto, ppo: ppo}}
  devices: [ray_num_workers, launch.env.NPROC_PER_NODE * node_count, launch.visible_devices * node_count]
  # The tool turns checkpointing on itself, whatever the Trainer's key says.
  recompute: {if: disable_gradient_checkpointing, then: {if: gradient_checkpointing, then: full, else: none}, else: full}
  offload_activations: [{if: use_unsloth_gc, then: true}, gradient_checkpointing_kwargs.offload]
  attention: [{key: flash_attn, cases: {auto sdpa: sdpa, disabled: eager, fa2 fa3 fa4: flash}}]
  loss: null
  lora_rank: {if: has_adapters, then: lora_rank}
  lora_targets: lora_target
  lora_dropout: lora_dropout
  dora: use_dora
  quantize:
    key: quantization_bit
    cases:
      4: {if: {key: quantization_method, is: hqq gptq awq}, then: int4, else: nf4}
      8: int8
      1 2 3: {word: int4, note: priced as 4 bits (saves memory)}
      5 6: {word: int8, note: priced as 8 bits (saves memory)}
follow:
  # Its launcher asks for expandable segments when it starts several processes.
  allocator: {if: {key: launch.env.OPTIM_TORCH, default: true}, then: {if: field.devices > 1, then: expandable}}
  # The other stages need the logits, so they get Liger's kernels without its loss.
  loss: {if: field.objective.sft * uses_liger * (use_dft_loss + use_asft_loss + use_eaft_loss == 0), then: chunked}
  logit_bytes: {if: field.objective.dpo + field.objective.kto + field.objective.reward, then: 4}
  reference_model: {if: field.objective.dpo, then: {if: {key: pref_loss, is: orpo simpo}, then: none}}
  quantized_bytes: {if: field.quantize.nf4 * (1 - double_quantization), then: 0.5625}
  rollout_batch: {if: field.objective.ppo, then: field.micro_batch}
  # Neat packing keeps the samples of a row apart with a mask.
  dense_mask: field.attention.sdpa * (neat_packing + (1 - is_packed) * (field.micro_batch + field.objective.dpo + field.objective.reward > 1))
paste:
  seq: {cutoff_len: field.seq - field.objective.ppo * max_new_tokens}
  recompute=full: {disable_gradient_checkpointing: false, gradient_checkpointing: null}
  recompute=none: {disable_gradient_checkpointing: true}
  attention=flash: {flash_attn: fa2, attn_implementation: null}
  loss=chunked: {enable_liger_kernel: true, use_liger_kernel: null}
  offload_activations=true: {use_unsloth_gc: true}
  lora_rank: {finetuning_type: lora, lora_rank: field.lora_rank}
  lora_targets: {lora_target: all}
  quantize=nf4: {quantization_bit: 4}
sections:
  adapters:
    if: has_adapters
    read: {trained_ends: additional_target}
  some_layers:
    if: {key: finetuning_type, is: freeze}
    read:
      trained_layers: min(abs(freeze_trainable_layers), 4096)
      trained_ends: freeze_extra_modules
    unmodelled:
      - {key: freeze_trainable_layers, if: freeze_trainable_layers < 0, note: &lower "priced as the last layers, though backward passes through all (adds memory)"}
      - {key: use_llama_pro, note: *lower}
      - {key: freeze_trainable_modules, if: {key: freeze_trainable_modules, is_not: all}, note: whole layers are priced as trained (saves memory)}
  vision:
    if: has_module.vision
    module: vision
    read:
      freeze: {if: freeze_vision_tower, then: true}
      lora_rank: {if: has_adapters * (1 - freeze_vision_tower), then: lora_rank}
    unmodelled:
      image_max_pixels, image_do_pan_and_scan, crop_to_patches, video_max_pixels, video_maxlen: images are priced by the fields images and image_tokens
      freeze_language_model: the language model is priced as trained (saves memory)
  projector:
    if: has_module.projector
    module: projector
    read: {freeze: {if: freeze_multi_modal_projector, then: true}}
  other_optimizer:
    if: use_muon
    read: {optimizer: {word: muon}}
unmodelled:
  - use_galore, use_apollo, use_badam, use_adam_mini: priced as AdamW on every trained weight (saves memory)
    use_unsloth, use_v1_kernels: priced with the kernels of transformers (saves memory)
    use_kt: the experts are priced on the device (saves memory)
    use_hyper_parallel: priced as PyTorch's own FSDP or DDP
    fp8: priced in 16 bits
    upcast_layernorm, upcast_lmhead_output: the fp32 copies are not counted (adds memory)
    use_asft_loss: its reference model and that model's logits are not counted (adds memory)
    use_eaft_loss: the entropy's copy of the logits is not counted (adds memory)
    resize_vocab: the new rows are not counted, nor the embedding and output that LoRA then trains (adds memory)
    mixture_of_depths, shift_attn: every layer is priced on whole sequences (saves memory)
    ref_model: the reference is priced as the policy's own model
    reward_model: the reward model is not counted (adds memory)
    quantization_device_map: the model is priced whole on each device (saves memory)
  - {key: finetuning_type, if: {key: finetuning_type, is: oft}, note: priced as LoRA}
  - {key: stage, if: {key: stage, is: ppo}, note: "priced with a separate critic, where the tool puts a value head on the policy"}
  - {key: adapter_name_or_path, if: {if: create_new_adapter, then: false, else: adapter_name_or_path.stated}, note: "the adapter is priced by this recipe's keys; pass its adapter_config.json too"}
refused:
  - {key: export_dir, note: this file exports a model; pass the recipe that trains it}
  - {key: infer_backend, if: infer_backend.stated * (1 - stage.stated), note: this file serves a model; pass the recipe that trains it}
  - {key: train_dataset, if: train_dataset.stated * model.stated, note: memest does not read the files of LLaMA-Factory's v1 launcher; pass the model with options}
  - use_mca, use_megatron_bridge, launch.env.USE_MCA, launch.env.USE_MEGATRON_BRIDGE, tensor_model_parallel_size, pipeline_model_parallel_size, expert_model_parallel_size:
      this recipe runs on Megatron, whose keys memest does not read here; pass the model with --set runtime=megatron and options
harmless: >-
  template media_dir train_on_prompt mask_history buffer_size mix_strategy interleave_probs preprocessing_* max_samples
  ignore_pad_token_for_loss val_size tool_format default_system *_thinking tokenized_path data_shared_file_system
  lora_alpha loraplus_* use_rslora pissa_* module_dropout oft_* pref_* dpo_* kto_* simpo_gamma ppo_* ld_alpha ref_model_*
  reward_model_* galore_* apollo_* badam_* use_swanlab swanlab_* asft_alpha eaft_alpha hyper_parallel_* compute_accuracy
  disable_shuffling early_stopping_steps plot_loss temperature top_p top_k num_beams max_length *_penalty *special_tokens*
  adapter_folder add_tokens rope_scaling moe_aux_loss_coef use_reentrant_gc train_from_scratch offload_folder use_kv_cache
  infer_dtype *_hub_token print_param_status quantization_type image_min_pixels video_min_pixels video_fps use_audio_in_video
  audio_sampling_rate export_* vllm_* sglang_* kt_* ray_* master_* enable_torch_profiler profile* fp8_*
