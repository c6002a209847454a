# torchtune: recipes/*.py for the keys, and torchtune/models/*/_model_builders.py for the models.
description: torchtune's YAML, or a `tune run` command
runtime: transformers
files:
  config: {is: base}
# A builder holds the sizes of one released model. Base and instruct models have the same sizes.
model:
  key: builder
  cases:
    "*gemma_2b": google/gemma-2b
    "*gemma_7b": google/gemma-7b
    "*gemma2_2b": google/gemma-2-2b
    "*gemma2_9b": google/gemma-2-9b
    "*gemma2_27b": google/gemma-2-27b
    "*llama2_7b *llama2_reward_7b": meta-llama/Llama-2-7b-hf
    "*llama2_13b": meta-llama/Llama-2-13b-hf
    "*llama2_70b": meta-llama/Llama-2-70b-hf
    "*llama3_8b": meta-llama/Meta-Llama-3-8B-Instruct
    "*llama3_70b": meta-llama/Meta-Llama-3-70B-Instruct
    "*llama3_1_8b": meta-llama/Llama-3.1-8B-Instruct
    "*llama3_1_70b": meta-llama/Llama-3.1-70B-Instruct
    "*llama3_1_405b": meta-llama/Llama-3.1-405B-Instruct
    "*llama3_2_1b": meta-llama/Llama-3.2-1B-Instruct
    "*llama3_2_3b": meta-llama/Llama-3.2-3B-Instruct
    "*llama3_2_vision_11b": meta-llama/Llama-3.2-11B-Vision-Instruct
    "*llama3_2_vision_90b": meta-llama/Llama-3.2-90B-Vision-Instruct
    "*llama3_3_70b": meta-llama/Llama-3.3-70B-Instruct
    "*llama4_scout_17b_16e": meta-llama/Llama-4-Scout-17B-16E-Instruct
    "*llama4_maverick_17b_128e": meta-llama/Llama-4-Maverick-17B-128E-Instruct
    "*mistral_7b *mistral_reward_7b": mistralai/Mistral-7B-v0.1
    "*phi3_mini": microsoft/Phi-3-mini-4k-instruct
    "*phi4_14b": microsoft/phi-4
    "*qwen2_0_5b": Qwen/Qwen2-0.5B-Instruct
    "*qwen2_1_5b": Qwen/Qwen2-1.5B-Instruct
    "*qwen2_7b": Qwen/Qwen2-7B-Instruct
    "*qwen2_5_0_5b*": Qwen/Qwen2.5-0.5B-Instruct
    "*qwen2_5_1_5b*": Qwen/Qwen2.5-1.5B-Instruct
    "*qwen2_5_3b*": Qwen/Qwen2.5-3B-Instruct
    "*qwen2_5_7b*": Qwen/Qwen2.5-7B-Instruct
    "*qwen2_5_14b*": Qwen/Qwen2.5-14B-Instruct
    "*qwen2_5_32b*": Qwen/Qwen2.5-32B-Instruct
    "*qwen2_5_72b*": Qwen/Qwen2.5-72B-Instruct
    "*qwen3_0_6b*": Qwen/Qwen3-0.6B
    "*qwen3_1_7b*": Qwen/Qwen3-1.7B
    "*qwen3_4b*": Qwen/Qwen3-4B
    "*qwen3_8b*": Qwen/Qwen3-8B
    "*qwen3_14b*": Qwen/Qwen3-14B
    "*qwen3_32b": Qwen/Qwen3-32B
    "*smollm2_135m": HuggingFaceTB/SmolLM2-135M
    "*smollm2_360m": HuggingFaceTB/SmolLM2-360M
    "*smollm2_1_7b": HuggingFaceTB/SmolLM2-1.7B
  else: []
defaults:
  gradient_accumulation_steps: 1
  nnodes: 1
  data_parallel_replicate_dim: 1
derived:
  builder: [model._component_, policy_model._component_]
  length: [tokenizer.max_seq_len, dataset.max_seq_len]
  is_packed: [dataset.packed, dataset.item.packed, dataloader.packed, false]
  chunks: {key: loss.num_output_chunks, default: 8}
  loss_has_chunks: {key: loss._component_, is: "*LinearCrossEntropyLoss *ChunkedOutputLoss"}
  # `compile` is a flag, or a mapping in which these two are on unless it turns them off.
  compiles_model: [compile.model, {if: compile, then: true, else: false}]
  compiles_loss: [compile.loss, {if: compile, then: true, else: false}]
  # The single-device recipes have no FSDP. A config alone shows its recipe only by its name.
  is_single_device: {key: [{if: launch.command.stated, then: [{if: nproc_per_node.count, then: {word: several}}, launch.words]}, launch.file], is: "*single_device*"}
  offloads_weights: {if: is_single_device, else: fsdp_cpu_offload}
  has_adapter: {key: builder, is: "*.lora_* *.qlora_*"}
read:
  objective:
    key: loss._component_
    cases: {"*DPOLoss *RSOLoss *IPOLoss *SimPOLoss": dpo, "*GRPO*": grpo, "*PPOLoss": ppo, "*CrossEntropyLoss *CEWithChunkedOutputLoss": sft}
    else: {word: sft, note: priced as cross-entropy}
  reference_model: {if: {key: loss._component_, is: "*SimPOLoss"}, then: none}
  seq: length
  micro_batch: batch_size
  micro_batches: gradient_accumulation_steps
  # The recipe's name may follow a count, as a second value of its flag.
  devices: nnodes.item * nproc_per_node.item
  precision: {key: dtype, default: fp32, cases: {bf16: bf16, fp32: fp32}}
  # Packed rows go to FlexAttention.
  attention: {if: is_packed, then: flash, else: sdpa}
  fused_norm: {if: compiles_model, then: true}
  # With both keys, the recipes apply neither kind.
  recompute:
    if: enable_activation_checkpointing
    then: {if: ac_mode.stated, then: none, else: full}
    else: {key: ac_mode, default: none, cases: {full selective: full, none: none}}
  full_recompute: {if: enable_activation_checkpointing, else: {if: {key: ac_mode, is: selective}, then: field.layers // ac_option}}
  offload_activations: enable_activation_offloading
  loss: {if: compiles_loss, then: {if: loss_has_chunks, then: in_place, else: {if: {key: loss._component_, is: "*CrossEntropyLoss"}, then: compiled}}}
  optimizer:
    key: optimizer._component_
    cases:
      "*AdamW8bit *Adam8bit *AdamWFp8": adamw_8bit
      "*AdamW4bit *Adam4bit": adamw_4bit
      torch.optim.AdamW torch.optim.Adam:
        if: optimizer.amsgrad
        then: {word: amsgrad}
        else: {if: optimizer.fused, then: {word: adamw}, else: {word: adamw_foreach}}
      "*AdamW *Adam *AdamW32bit *CPUOffloadOptimizer": adamw
      "*SGD": {if: optimizer.momentum, then: {word: sgd}, else: {word: sgd_no_momentum}}
      "*Adafactor": adafactor
    else: {word: adamw, note: priced as AdamW}
  paged_optimizer: {if: {key: optimizer._component_, is: "*.Paged*"}, then: true}
  # bitsandbytes keeps fp32 moments whatever the weights' type.
  moment_bytes: {if: {key: optimizer._component_, is: bitsandbytes*}, then: {if: {key: optimizer._component_, is_not: "*8bit"}, then: 4}}
  offload_params: offloads_weights
  offload_optimizer: [{if: {key: optimizer._component_, is: "*CPUOffloadOptimizer"}, then: true}, offloads_weights]
  reshard_after_forward: [fsdp_reshard_after_forward, reshard_after_forward]
  fsdp_wraps_ends: {if: {key: custom_sharded_layers, is: "*tok_embeddings*"}, then: {key: custom_sharded_layers, is: "*output*"}}
  fp8: {if: enable_fp8_training, then: tensorwise}
  tp: tensor_parallel_dim
  cp: context_parallel_dim
  cp_algorithm: {if: context_parallel_dim > 1, then: all_gather}
  dp: {if: data_parallel_shard_dim > 0, then: data_parallel_shard_dim * data_parallel_replicate_dim}
  shard_replicas: {if: data_parallel_replicate_dim > 1, then: data_parallel_replicate_dim}
follow:
  # Only the distributed recipes run on several devices, or offload weights.
  sharding: {if: (field.dp * field.cp > 1) + field.offload_params, then: fsdp, else: none}
  replicate_vocab: {if: field.tp > 1, then: false}
  # Its layers repeat the keys and values, and have a matrix for each projection.
  repeat_kv: {if: field.kv_heads < field.heads, then: true}
  fused_qkv: {if: field.fused_qkv, then: false}
  fused_gate: {if: field.fused_gate, then: false}
  adapter_bytes: {if: field.lora_rank, then: {if: field.precision.fp32, then: 4, else: 2}}
  # The LoRA recipes do not read this key.
  optimizer_in_backward: {if: optimizer_in_bwd, then: field.lora_rank == 0}
  loss_rows: {if: loss_has_chunks * (1 - field.loss.chunked), then: "max(1, field.tokens // chunks)"}
  logit_bytes: {if: 1 - field.objective.sft, then: 4}
paste:
  seq: {tokenizer.max_seq_len: field.seq - max_generated_tokens}
  micro_batch: {batch_size: field.micro_batch}
  micro_batches: {gradient_accumulation_steps: field.micro_batches}
  recompute=full: {enable_activation_checkpointing: true}
  recompute=none: {enable_activation_checkpointing: false, enable_activation_offloading: false}
  offload_activations=true: {enable_activation_checkpointing: true, enable_activation_offloading: true}
  optimizer=adamw_8bit: {optimizer._component_: torchao.optim.AdamW8bit}
  # These need another recipe and builder, so they are offered as options.
  lora_rank: {}
  quantize=nf4: {}
choices:
  lora_targets: {output_proj: o_proj, mlp: [gate_proj, up_proj, down_proj], "*": all_linear}
refused:
  - {key: orchestration, note: "this recipe trains and generates on separate workers, which memest does not read; write the trainer's settings as a job file"}
  - {key: builder, if: 1 - optimizer._component_.stated, note: "the config has no optimizer, so it is not for training; pass the config of a fine-tuning recipe"}
  - {key: optimizer_in_bwd, if: {if: has_adapter, else: optimizer_in_bwd * (gradient_accumulation_steps > 1)}, note: "torchtune cannot accumulate gradients with this; set gradient_accumulation_steps to 1, or turn it off"}
assumptions:
  - {key: fsdp_cpu_offload, if: is_single_device * fsdp_cpu_offload, note: the single-device recipes do not read this key}
  - {if: 1 - nproc_per_node.stated, note: "a config does not name its recipe: one device is priced as the single-device recipe, and more (--devices N) as the distributed one, with FSDP2"}
  - {if: {if: length, else: true}, note: "tokenizer.max_seq_len is null, so nothing caps a batch; pass --seq with the longest sample's length"}
  - {if: {if: length, then: 1 - is_packed}, note: "the length is a cap, and the figures are for a batch that reaches it"}
unmodelled:
  - {key: compile, if: compiles_model, note: "apart from the norms and the loss, the model is priced as eager (saves memory)"}
  - {key: teacher_model._component_, if: teacher_model, note: the teacher's weights and logits are not counted (adds memory)}
  - {key: quantizer._component_, if: quantizer, note: the fake-quantised copies are not counted (adds memory)}
  - {key: builder, if: {key: builder, is: "*reward* *classifier*"}, note: "priced with the vocabulary's logits, not a narrow head (saves memory)"}
  - {key: [model.num_layers, model.embed_dim, model.vocab_size, policy_model.num_layers], note: "the model's sizes are those of its config.json, not these"}
  - {key: custom_sharded_layers, if: {if: custom_sharded_layers, then: custom_sharded_layers.count != 2}, note: priced in FSDP's root unit (saves memory)}
  - {key: model.decoder_trainable, if: {key: model.decoder_trainable, is: frozen false}, note: the language model is priced as trained (saves memory)}
  - {key: model.decoder_trainable, if: {key: model.decoder_trainable, is: full}, note: the language model is priced with adapters only (adds memory)}
  - {key: [tokenizer.max_num_tiles, model.image_size, tokenizer.image_size], note: set image_tokens to the tokens that an image of this size gives}
  - {key: batch_size_val, if: batch_size_val > 3 * batch_size, note: "validation is not priced, and its batch is far larger than training's (adds memory)"}
  - {key: tensor_parallel_dim, if: tensor_parallel_dim > 1, note: priced without sequence parallelism (saves memory)}
  - optimizer.offload_gradients: the gradients are priced as on the device (saves memory)
  - model.attn_dropout: attention's dropout is not priced
  - early_exit_loss: the logits of the early exits are not counted (adds memory)
  - layer_dropout: every layer is priced as run (saves memory)
sections:
  distributed:
    if: fsdp_cpu_offload.stated * (1 - is_single_device)
    paste: {offload_params=true: {fsdp_cpu_offload: true}}
  adapter:
    if: has_adapter
    read:
      lora_rank: {key: model.lora_rank, default: 8}
      lora_targets:
        union:
          - model.lora_attn_modules
          - {if: model.apply_lora_to_mlp, then: {word: mlp}}
          - {if: model.apply_lora_to_mlp * (field.experts > 1), then: experts}
          - {if: model.apply_lora_to_output, then: lm_head}
      lora_dropout: model.lora_dropout
      dora: model.use_dora
      quantize: {if: [model.quantize_base, {key: builder, is: "*.qlora_*"}], then: nf4}
    paste:
      quantize=nf4: {model.quantize_base: true}
  vision:
    if: has_module.vision
    module: vision
    read: {freeze: {key: model.encoder_trainable, default: frozen, is: frozen false lora}}
    unmodelled:
      - {key: model.encoder_trainable, if: {key: model.encoder_trainable, is: lora}, note: the encoder is priced as frozen (adds memory)}
  projector:
    if: has_module.projector
    module: projector
    read: {freeze: {key: model.fusion_trainable, is: frozen false}}
  # Each prompt's samples go through the model together.
  grpo:
    if: {key: loss._component_, is: "*GRPO*"}
    read:
      micro_batch: batch_size * grpo_samples
      rollout_batch: min(batch_size, forward_batch_size) * grpo_samples
      reference_model: device
  ppo:
    if: {key: loss._component_, is: "*PPOLoss"}
    read:
      micro_batch: max(1, ppo_batch_size // gradient_accumulation_steps)
      rollout_batch: forward_batch_size
    unmodelled:
      - {key: reward_and_value_model._component_, if: reward_and_value_model, note: "the critic is priced with the policy's sizes, and the reward model is not counted (adds memory)"}
  generation:
    if: max_generated_tokens
    read:
      seq: length + max_generated_tokens
      completion: max_generated_tokens
harmless:
  tokenizer dataset dataloader optimizer loss compile teacher_model quantizer reward_and_value_model: "*"
  model policy_model: >-
    lora_alpha num_heads num_kv_heads num_classes intermediate_dim embed_dim vocab_size max_seq_len norm_eps
    rope_base attn_dropout base_model_path *_trainable
  .: >-
    name device seed shuffle epochs num_steps max_steps_per_epoch clip_grad_norm lr_scheduler *_dir base_model_path
    *checkpointer checkpoint_files resume_from_checkpoint save_* enable_async_checkpointing use_distributed_state_dict
    low_cpu_ram metric_logger log_* profiler profile_memory datasets dataset_val run_val_every_n_steps collate_fn
    cudnn_deterministic_mode enable_expandable_segments activation_offloading_use_streams resize_token_embeddings
    tensor_parallel_plan context_parallel_rotate_method memory_efficient_fsdp_wrap fp8_recipe_name use_flex
    fake_quant_after_n_steps kd_loss kd_ratio ppo_epochs temperature top_k enable_kv_cache min_response_length
    penalise_no_eos reward_penalty stop_token_ids whiten_rewards gamma lmbda kl_coeff
    rdzv_* node_rank master_* standalone
