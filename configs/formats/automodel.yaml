description: NeMo Automodel's YAML or command line
runtime: automodel
model: [model.pretrained_model_name_or_path, model.config.pretrained_model_name_or_path, model.config.name_or_path]
files:
  config: {is: base}
  c: {is: base}
unset: none auto
defaults:
  step_scheduler.local_batch_size: 1
  step_scheduler.global_batch_size: 32
  distributed.strategy: fsdp2
  distributed.tp_size: 1
  distributed.pp_size: 1
  distributed.cp_size: 1
  distributed.ep_size: 1
  distributed.activation_checkpointing: false
  distributed.defer_fsdp_grad_sync: true
  loss_fn._target_: MaskedCrossEntropy
derived:
  pack_length:
    - {if: packed_sequence.packed_sequence_size, then: packed_sequence.packed_sequence_size}
    - packed_sequence.pack_size
    - packed_sequence.max_length
  length:
    - pack_length
    - dataloader.collate_fn.max_length
    - dataset.seq_length
    - dataset.seq_len
    - dataset.max_length
    - dataset.max_sentence_len
    - distributed.pipeline.pp_seq_len
  loads_wide: {key: [model.torch_dtype, model.dtype], is: "*float32 fp32"}
  has_autocast: {key: distributed.autocast_dtype, is: "*16"}
  kernel: [model.backend.attn, packed_sequence.attn_implementation, model.attn_implementation]
  # The examples say in these keys how many nodes of 8 devices they were written for.
  example_nodes: {key: [ci.nodes, benchmark.num_nodes], default: 1}
  tensor_context: distributed.tp_size * distributed.cp_size
  fewest_devices: max(distributed.ep_size, tensor_context) * distributed.pp_size
  launched: [{if: nproc_per_node, then: nproc_per_node * launched_nodes}, launch.visible_devices]
  launched_nodes: {key: skypilot.num_nodes, default: 1}
read:
  seq: length
  micro_batch: step_scheduler.local_batch_size
  global_batch: step_scheduler.global_batch_size
  devices:
    - {if: distributed.dp_size, then: distributed.dp_size * tensor_context * distributed.pp_size}
    - launched
    - {if: example_nodes > 1, then: "max(8 * example_nodes, fewest_devices)"}
    - {if: distributed.ep_size > 1, then: fewest_devices}
  tp: distributed.tp_size
  pp: distributed.pp_size
  cp: distributed.cp_size
  ep: distributed.ep_size
  sequence_parallel: {key: distributed.sequence_parallel, default: false}
  shard_replicas: distributed.dp_replicate_size
  cp_algorithm: {if: {key: kernel, is: te}, then: ring, else: all_gather}
  sharding:
    key: distributed.strategy
    cases:
      fsdp2: fsdp
      ddp: {word: none}
      megatron_fsdp: {word: fsdp, note: "priced as FSDP2, without Megatron-FSDP's own buffers and types"}
  sync_each_batch: 1 - distributed.defer_fsdp_grad_sync
  offload_params: &offloads {if: distributed.offload_policy.stated, then: true}
  offload_optimizer: *offloads
  recompute:
    key: distributed.activation_checkpointing
    cases: {true full enabled: full, selective: selective, false disabled: {word: none}}
  attention:
    if: {if: pack_length, then: 1 - model.backend.attn.stated}
    then: flash
    else:
      key: kernel
      default: flash_attention_2
      cases: {"*flash* te flex* cudnn tilelang magi ffpa": flash, sdpa: sdpa, eager: eager}
      else: {word: sdpa, note: priced as sdpa}
  fused_norm: {key: model.backend.rms_norm, is: te quack torch}
  loss:
    key: loss_fn._target_
    cases:
      "*MaskedCrossEntropy": unfused
      "*FusedLinearCrossEntropy": chunked
      "*TEParallelCrossEntropy": in_place
      "*ChunkedCrossEntropy": compiled
    else: {word: unfused, note: priced as a plain cross-entropy in fp32}
  fp8: {if: [fp8.enabled, model.backend.te_fp8], then: tensorwise}
follow:
  # On one device nothing is wrapped, so FSDP does not cast the weights.
  sharding: {if: field.devices == 1, then: none}
  precision:
    if: loads_wide
    then: {if: has_autocast + field.sharding.fsdp, then: amp_bf16, else: fp32}
    else: bf16
  reduce_bytes: {key: distributed.mp_policy.reduce_dtype, default: float32, cases: {"*16": 2}, else: 4}
  reshard_after_forward:
    if: field.ep > 1
    then: {key: [distributed.reshard_after_forward, distributed.moe.reshard_after_forward], default: false}
    else: {if: distributed.reshard_after_forward.stated, then: distributed.reshard_after_forward, else: field.pp == 1}
  fsdp_wraps_ends: field.ep > 1
  recompute_parts: field.ep == 1
  # The plain loss gathers the logits of all tensor-parallel ranks.
  replicate_vocab: 1 - field.loss.in_place
  # The fused loss is Cut Cross Entropy.
  loss_rows: {if: field.loss.chunked, then: 0, else: {if: field.loss.compiled, then: {key: loss_fn.chunk_len, default: 32}}}
  adapter_bytes:
    if: peft.lora_dtype.stated
    then: {key: peft.lora_dtype, cases: {"*16": 2}, else: 4}
    else: {if: field.quantize.none * loads_wide, then: 4, else: 2}
  lora_targets: {if: (field.lora_rank > 0) * (1 - peft.stated), then: {word: all_linear}}
  dense_mask: {if: pack_length, then: false, else: field.attention.sdpa * (field.micro_batch > 1)}
paste:
  seq: {dataset.seq_length: field.seq}
  micro_batch: {step_scheduler.local_batch_size: field.micro_batch}
  recompute=full: {distributed.activation_checkpointing: true}
  recompute=selective: {distributed.activation_checkpointing: selective}
  recompute=none: {distributed.activation_checkpointing: false}
  loss=chunked: {loss_fn._target_: nemo_automodel.components.loss.linear_ce.FusedLinearCrossEntropy, model.output_hidden_states: true}
  sync_each_batch=true: {distributed.defer_fsdp_grad_sync: false}
  sharding=fsdp: {distributed.strategy: fsdp2}
  sharding=none: {distributed.strategy: ddp}
  tp: {distributed.tp_size: field.tp}
  pp: {distributed.pp_size: field.pp}
  cp: {distributed.cp_size: field.cp}
  ep: {distributed.ep_size: field.ep}
  sequence_parallel=true: {distributed.sequence_parallel: true}
  sequence_parallel=false: {distributed.sequence_parallel: false}
  lora_rank: {peft._target_: nemo_automodel.components._peft.lora.PeftConfig, peft.dim: field.lora_rank}
  lora_targets: {peft.target_modules: "*_proj"}
  quantize=nf4: {quantization.load_in_4bit: true}
sections:
  packing:
    if: packed_sequence.packed_sequence_size
    paste: {seq: {packed_sequence.packed_sequence_size: field.seq}}
  pipeline:
    if: distributed.pp_size > 1
    at: distributed.pipeline
    derived:
      # As many stages as layers_per_stage gives, in whole rounds of the ranks.
      stages: (field.layers + layers_per_stage - 1) // layers_per_stage
      rounds_up: {key: round_virtual_stages_to_pp_multiple, is: up}
    read:
      micro_batch: {key: pp_microbatch_size, default: 1}
      schedule:
        key: pp_schedule
        default: 1f1b
        cases: {1f1b interleaved1f1b: 1f1b, gpipe loopedbfs: gpipe, interleavedzerobubble: zero_bubble, zbvzerobubble: zero_bubble_v, dualpipev: dualpipe_v}
        else: {word: 1f1b, note: priced as 1F1B}
      vpp:
        if: {key: pp_schedule, default: 1f1b, is_not: 1f1b gpipe}
        then: {key: "max(1, (stages + rounds_up * (field.pp - 1)) // field.pp)", default: 2}
    unmodelled:
      pp_schedule_csv: priced as pp_schedule
      module_fqns_per_model_part: the layers are priced as spread evenly
    harmless: patch_* scale_grads_in_schedule dtype pp_batch_size pp_seq_len
  # Sizes in the recipe replace those of the model. Alone they do not tell its family.
  sizes:
    if: field.layers
    at: [model.config, model.text_config, model]
    read:
      layers: [num_hidden_layers, n_layer]
      hidden: [hidden_size, n_embd]
      heads: [num_attention_heads, n_head]
      kv_heads: num_key_value_heads
      head_dim: head_dim
      ffn: intermediate_size
      vocab: vocab_size
      tie_embeddings: tie_word_embeddings
      experts: [num_experts, n_routed_experts, num_local_experts]
      top_k: num_experts_per_tok
      moe_ffn: moe_intermediate_size
      shared_experts: n_shared_experts
      dense_layers: first_k_dense_replace
      kv_lora_rank: kv_lora_rank
      q_lora_rank: q_lora_rank
      qk_nope_head_dim: qk_nope_head_dim
      qk_rope_head_dim: qk_rope_head_dim
      v_head_dim: v_head_dim
      mtp_layers: [num_nextn_predict_layers, mtp_num_hidden_layers, num_mtp_modules]
      mtp_shares_weights: mtp_use_repeated_layer
    harmless: >-
      _target_ architectures *_token_id trust_remote_code use_cache initializer_range rms_norm_eps rope_* *_coef
      max_position_embeddings routed_scaling_factor n_group topk_* output_hidden_states kda_* norm_topk_prob attention_dropout
  experts:
    if: field.experts > 1
    at: model.backend
    read:
      moe_kernel: {key: experts, default: torch_mm, cases: {torch: loop}, else: grouped}
      moe_dispatcher: {key: dispatcher, cases: {torch: all_gather}, else: fused}
      balanced_routing: fake_balanced_gate
      router_fp32: {key: gate_precision, is: "*32"}
  optimizer:
    at: optimizer
    derived:
      is_engines: {key: _target_, is: "*FusedAdam*"}
      is_flash: {key: _target_, is: "*FlashAdam*"}
      first_moment: {key: exp_avg_dtype, default: float32, cases: {"*16": 2, "*8": 1}, else: 4}
      second_moment: {key: exp_avg_sq_dtype, default: float32, cases: {"*16": 2, "*8": 1}, else: 4}
      extra_bits: {key: master_weight_bits, default: 24}
    read:
      optimizer:
        key: _target_
        default: torch.optim.AdamW
        cases:
          "*FusedAdam*": adamw
          "*FlashAdam* *Adam8bit *AdamW8bit": adamw_8bit
          "*Adam *AdamW *AdamConfig *AdamWConfig":
            if: amsgrad
            then: {word: amsgrad}
            else: {if: [{if: fused, then: true}, {key: foreach, is: false}], then: {word: adamw}, else: {word: adamw_foreach}}
          "*SGD": {if: momentum, then: {word: sgd}, else: {word: sgd_no_momentum}}
          "*Adafactor": adafactor
          "*Muon*": muon
        else: {word: adamw, note: priced as AdamW}
      moment_bytes: {if: is_engines, then: (first_moment + second_moment) / 2}
      gradient_copy_bytes: {if: is_engines + is_flash, then: 0}
    follow:
      # A bf16 weight is the upper half of its master, and these two can store the rest alone.
      master_bytes:
        if: field.precision.bf16
        then:
          if: is_flash
          then: (extra_bits - 16) / 8
          else: {if: is_engines * master_weights, then: {if: store_param_remainders, then: 2, else: 4}}
    harmless: >-
      lr *_lr betas *_betas eps* *_eps weight_decay adam_w_mode bias_correction compress_state_dict master_weight_dtype
      mu nesterov flatten use_triton scalar_opt param_group_overrides
  peft:
    if: peft.stated
    at: peft
    read:
      lora_rank: {key: dim, default: 8}
      lora_dropout: dropout
      dora: use_dora
      lora_targets:
        - {if: target_modules.stated * (1 - is_empty), then: target_modules}
        - {if: [{if: match_all_linear, then: true}, exclude_modules.stated], then: {word: every_linear}, else: {word: all_linear}}
    choices:
      lora_targets: {_proj: all_linear, every_linear: [all_linear, lm_head], "*": [all_linear, lm_head, experts]}
    derived:
      is_empty: {if: target_modules.count == 0, then: true, else: false}
    unmodelled:
      - {key: exclude_modules, note: these matrices are priced with adapters (saves memory)}
      - {key: moe_rank_scaling, note: the experts' adapters are priced at the full rank (saves memory)}
      - if: {key: use_memory_efficient_lora, default: true}
        note: "peft.use_memory_efficient_lora: adapters are priced unfused, and keep their inputs (saves memory)"
    harmless: _target_ alpha use_triton dropout_position lora_A_init lora_dtype
  quantization:
    at: quantization
    read:
      quantize: {if: load_in_4bit, then: nf4, else: {if: load_in_8bit, then: int8}}
      quantized_bytes: {if: load_in_4bit, then: {if: {key: bnb_4bit_use_double_quant, is: false}, then: 0.5625}}
    harmless: bnb_4bit_compute_dtype bnb_4bit_quant_storage bnb_4bit_quant_type
  vision:
    if: {if: freeze_config, then: has_module.vision}
    module: vision
    read: {freeze: {key: freeze_config.freeze_vision_tower, default: true}}
  audio:
    if: {if: freeze_config, then: has_module.audio}
    module: audio
    read: {freeze: {key: freeze_config.freeze_audio_tower, default: false}}
  language:
    read: {freeze: {if: freeze_config.freeze_language_model, then: true}}
refused:
  - if: 1 - model._target_.stated
    note: >-
      without model._target_ this is no Automodel recipe for a language model, and memest prices neither diffusion nor
      the training of draft models; for another tool's file, pass --format
unmodelled:
  - {if: teacher_model, note: "teacher_model: the teacher, its logits and the student's fp32 weights are not counted (adds memory)"}
  - {if: tool_call_eval, note: "tool_call_eval: only a training step is priced"}
  - model.drafter_path: the draft model is not counted (adds memory)
    compile.enabled, distributed.enable_compile, model.backend.compile_attn: the model is priced as eager, not compiled (saves memory)
    model.use_liger_kernel: Liger's norms and activations are priced unfused (saves memory)
    model.output_hidden_states, model.text_config.output_hidden_states: the states of all layers are returned, and may outlive backward (adds memory)
    model.backend.cuda_graph: the graphs' own pool (adds memory)
    qat.enabled: the fake-quantised copies of weights and inputs (adds memory)
    distributed.enable_async_tensor_parallel: its symmetric memory (adds memory)
    distributed.enable_fsdp2_prefetch: further layers that are gathered ahead (adds memory)
    distributed.tp_plan: every matrix is priced as split
    distributed.multimodal.vision.frame_sharding.enabled: the encoder is priced on all of a sequence's frames (saves memory)
  - {key: model._target_, if: {key: model._target_, is: "*Classification* *Encoder* *retrieval*"}, note: "priced as a causal model with logits, on one sequence for each sample"}
  - {key: model._target_, if: {key: model._target_, is: "*Seq2Seq*"}, note: priced as a decoder alone}
  - {key: dllm.mode, if: dllm.stated, note: "priced as next-token training, without the corrupted copy of each sequence"}
  - {key: loss_fn.fp32_upcast, if: {key: loss_fn.fp32_upcast, is: false}, note: the loss is priced in fp32 (saves memory)}
  - {key: distributed.mp_policy.param_dtype, if: {key: distributed.mp_policy.param_dtype, is: "*32"}, note: compute is priced in 16 bits (adds memory)}
  - {key: distributed.moe.lm_head_precision, if: {key: distributed.moe.lm_head_precision, is: "*32"}, note: the output layer is priced in 16 bits (adds memory)}
  - {key: distributed.activation_checkpointing_scope, if: {key: distributed.activation_checkpointing_scope.item, is_not: a all}, note: every layer is priced as recomputed (adds memory)}
  - {key: distributed.multimodal.frozen_sharding, if: {key: distributed.multimodal.frozen_sharding, is: replicate}, note: frozen encoders are priced as sharded (adds memory)}
assumptions:
  - {if: {if: length, then: {if: pack_length, then: false, else: true}}, note: "the length is a cap, and the figures are for a batch that reaches it"}
  - {if: {if: length, then: false, else: true}, note: "the recipe sets no length, so the data decide it; pass --seq"}
  - if: {if: [distributed.dp_size, launched], then: false, else: "max(example_nodes, distributed.ep_size) > 1"}
    note: unless a launcher or --devices gives them, the devices follow from ci.nodes, benchmark.num_nodes or the degrees
harmless:
  step_scheduler: "*_steps num_epochs save_*"
  distributed: _target_ patch_is_packed_sequence fsdp2_* broadcast_buffers find_unused_parameters static_graph pipeline
  distributed.moe: ignore_router_for_ac wrap_outer_model
  distributed.mp_policy: _target_ output_dtype cast_forward_inputs
  model: >-
    trust_remote_code force_hf use_sdpa_patching sdpa_method load_base_model cache_dir revision token *_token_id *_coef
    mtp_loss_scaling_factor num_labels drafter_* base_activation_checkpointing kda_mode n_positions pooling l2_normalize
  model.text_config: use_cache mtp_expert_hf_layout cp_full_attn_backend
  model.backend: >-
    _target_ linear rope rope_fusion enable_hf_state_dict_adapter enable_fsdp_optimizations enable_deepep dispatcher_* mok
    fake_gate_noise
  loss_fn: ignore_index reduction compile logit_softcapping coordinate_weight class_token_start_idx num_heads
  freeze_config: freeze_embeddings freeze_video_embedder
  packed_sequence: >-
    split_across_pack max_packs packing_* drop_long_samples pretokenize collate_max_length balance_media_tokens num_proc
    post_tokenize_hook_fn
  distributed.multimodal.vision.frame_sharding dataset dataloader dataloader.collate_fn compile fp8 qat ci benchmark skypilot dllm: "*"
  .: >-
    recipe seed rng dist_env checkpoint lr_scheduler clip_grad_norm max_grad_norm validation_* _* wandb mlflow comet tokenizer
    processor moe_metrics nvtx neftune prewarm nemo_run slurm kd_* teacher_* offload_teacher_model separate_meshes
    embedding_row_repair longalign temperature dflash autopipeline parallelizer distributed_config autocast
