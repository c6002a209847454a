# The keys and defaults are those of megatron/neox_arguments and megatron/model in EleutherAI/gpt-neox ea7aefd8.
description: GPT-NeoX's YAML, in one file or several
runtime: megatron
arguments: {}
joins: true
defaults:
  hidden_dropout: 0
  attention_dropout: 0
  activation: gelu
  pos_emb: learned
  mlp_multiple_of: 1
  use_bias_in_mlp: true
  use_bias_in_attn_linear: true
  moe_num_experts: 1
  moe_top_k: 1
  checkpoint_activations: false
  checkpoint_num_layers: 1
  partition_activations: false
  gradient_accumulation_steps: 1
aliases: {gradient_accumulation_steps: [gas]}
derived:
  is_gated: {key: activation, is: swiglu geglu reglu glu bilinear}
  whole_width: [intermediate_size, expansion_factor * hidden_size // 1, 4 * hidden_size]
  # A gate's two halves together take two thirds of that.
  width: {if: is_gated, then: whole_width * 2 // 3 // 2, else: whole_width}
  stage: {key: zero_optimization.stage, default: 0}
  has_experts: moe_num_experts > 1
flags:
  tensor_model_parallel_size: "max(1, model_parallel_size)"
  pipeline_model_parallel_size: "max(1, pipe_parallel_size)"
  model_parallel_size: []
  micro_batch_size: train_micro_batch_size_per_gpu
  global_batch_size: train_batch_size
  intermediate_size: []
  ffn_hidden_size: (width + mlp_multiple_of - 1) // mlp_multiple_of * mlp_multiple_of
  swiglu: is_gated
  group_query_attention: num_kv_heads.stated
  num_query_groups: num_kv_heads
  untie_embeddings_and_output_weights: no_weight_tying
  position_embedding_type: {key: pos_emb, cases: {learned: learned_absolute, rotary: rope, alibi rpe sinusoidal none: none}}
  normalization: {key: norm, cases: {"*rmsnorm scalenorm": RMSNorm, "*layernorm": LayerNorm}}
  qk_layernorm: use_qk_layernorm
  num_experts: {if: has_experts, then: moe_num_experts}
  moe_router_topk: {if: has_experts, then: moe_top_k}
  moe_layer_freq: {if: has_experts, then: moe_expert_interval}
  moe_grouped_gemm: has_experts
  transformer_impl: {word: local}
  no_gradient_accumulation_fusion: true
  no_bias_swiglu_fusion: {if: use_flashattn_swiglu, else: true}
  no_bias_gelu_fusion: {if: bias_gelu_fusion, else: true}
  no_masked_softmax_fusion: {if: scaled_upper_triang_masked_softmax_fusion, else: {if: scaled_masked_softmax_fusion, else: true}}
  fp16: {if: fp16.enabled, then: true, else: {key: precision, is: fp16}}
  bf16: {if: bf16.enabled, then: true, else: {key: precision, is: bfloat16}}
  grad_reduce_in_bf16: {key: data_types.grad_accum_dtype, default: bf16, is_not: fp32}
  accumulate_allreduce_grads_in_fp32: {key: data_types.grad_accum_dtype, is: fp32}
  optimizer: {key: optimizer.type, cases: {"*adam*": adam}, else: [optimizer.type]}
  optimizer_cpu_offload: {if: {key: optimizer.type, is: cpu_*}, then: true, else: {key: zero_optimization.offload_optimizer.device, is: cpu nvme}}
  use_distributed_optimizer: stage > 0
  recompute_granularity: {if: checkpoint_activations, then: {word: full}}
  recompute_num_layers: {if: checkpoint_activations, then: checkpoint_num_layers}
read:
  devices: [global_num_gpus, {if: num_nodes > 0, then: num_nodes * num_gpus}]
  micro_batches: {if: train_batch_size.stated, else: gradient_accumulation_steps}
  sharding: {if: stage > 1, then: {key: stage, cases: {2: zero2, 3: zero3}}}
  parallel_residual: gpt_j_residual
  rotary_fraction: rotary_pct
  sliding_window: sliding_window_width
  qkv_bias: use_bias_in_attn_linear
  proj_bias: use_bias_in_attn_linear
  mlp_bias: {if: has_experts, then: false, else: use_bias_in_mlp}
  router_bias: {if: has_experts, then: false}
  optimizer: {if: use_bnb_optimizer, then: {word: adamw_8bit}}
follow:
  attention: {if: {key: attention_config, is: "*flash*"}, then: flash, else: eager}
  split_checkpoints: partition_activations * field.recompute.full * (field.tp > 1) * (1 - field.sequence_parallel)
needs:
  devices: GPT-NeoX takes it from the host file; pass --devices N
  vocab: GPT-NeoX takes it from the tokenizer; pass its size as --set vocab=N
paste:
  tp: {model_parallel_size: field.tp}
  pp: {pipe_parallel_size: field.pp}
  micro_batch: {train_micro_batch_size_per_gpu: field.micro_batch}
  micro_batches: {gradient_accumulation_steps: field.micro_batches}
  sequence_parallel=true: {sequence_parallel: true}
  sequence_parallel=false: {sequence_parallel: false}
  recompute=full: {checkpoint_activations: true}
  recompute=none: {checkpoint_activations: false}
  sharding=zero1: {zero_optimization.stage: 1}
assumptions:
  1: GPT-NeoX is priced as Megatron's own layers, from which it was forked; no run of it was measured
unmodelled:
  - {key: zero_optimization.stage, if: stage > 0, note: DeepSpeed's buckets of gradients; the state is priced as Megatron shards it (adds memory)}
  - {key: pos_emb, if: {key: pos_emb, is: alibi rpe}, note: the bias on every attention score (adds memory)}
  - {key: attention_config, if: {key: attention_config, is: "*local* *sparse* *bigbird* *bslongformer* *gmlp* *amlp*"}, note: these layers are priced as dense attention}
  - {key: train_impl, if: {key: train_impl, is_not: normal}, note: any second model or paired batch; pre-training is priced (adds memory)}
  - {key: moe_num_experts, if: has_experts, note: "MegaBlocks' experts, which are priced as Megatron's"}
  - te_columnparallel, te_rowparallel, te_layernorm_mlp, te_mha, te_fp8_mha: Transformer Engine's layers; plain ones are priced
    checkpoint_in_cpu: the layers' inputs are priced on the device (saves memory)
    zero_optimization.cpu_offload, zero_optimization.offload_param: this offload; the tensors are priced on the device (saves memory)
    soft_prompt_tuning: frozen weights; full training is priced (saves memory)
    num_unique_layers: layers that share weights; each is priced with its own (saves memory)
    z_loss: the extra copy of the logits (adds memory)
    deepspeed_extra_args: these settings of DeepSpeed
refused:
  - {key: attention_config, if: {key: attention_config, is: "*mamba* *rwkv*"}, note: memest does not read GPT-NeoX's Mamba and RWKV layers; pass the model's config.json with options}
harmless: >-
  *_paths *_weights *_epsilon *init_method *_fusion pipe_partition_method output_layer_parallelism gpt_j_tied use_bias_in_norms
  rpe_* opt_pos_emb_offset te_fp8_* sparsity_config gmlp_attn_dim param_sharing_style moe_router_type moe_lbl_in_fp32 moe_jitter_eps
  *_lr_scheduler scheduler gradient_clipping gradient_predivide_factor prescale_gradients fp32_allreduce communication_data_type
  synchronize_each_layer contiguous_checkpointing deepspeed deepspeed_activation_checkpointing deepspeed_mpi deepspeed_slurm
  steps_per_print wall_clock_breakdown dump_state flops_profiler comms_logger csv_monitor tensorboard wandb comet_* use_comet
  gradient_noise_* memory_profiling* peak_theoretical_tflops checkpoint checkpoint_factor checkpoint_scale checkpoint_validation_*
  extra_save_iters keep_last_n_checkpoints s3_* data_impl pack_impl dataset_impl allow_chopped mmap_warmup use_shared_fs
  weight_by_num_documents weighted_sampler_alpha train_epochs char_level_ppl min_scale coord_check save_base_shapes short_seq_prob
  hostfile include exclude launcher master_* force_multi no_ssh_check comment account autotuning* dpo_* kto_* kl_* precompute_model_name
  attention_type decay_lr_to warmup_iters text_gen_type maximum_tokens prompt_end sample_* num_samples recompute return_logits
