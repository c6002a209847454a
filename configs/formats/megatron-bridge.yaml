# The keys are those of training/config.py, training/mixed_precision.py and the model providers in
# NVIDIA-NeMo/Megatron-Bridge, and of Megatron-Core's configs at Megatron-LM d98e8a64.
description: The run_config.yaml that Megatron-Bridge saves with a checkpoint
base: megatron-args
arguments: {at: [dist, ddp, optimizer, train, model, comm_overlap, mixed_precision]}
environment: env_vars
derived:
  # A type or a function is saved as {_target_: NAME}, and a choice with its number and name.
  function: [activation_func._target_, activation_func]
  named_precision: {if: mixed_precision._target_.stated, else: {if: mixed_precision.fp8_recipe.stated, else: mixed_precision}}
  named_recipe:
    key: named_precision
    cases: {"*delayed*": delayed, "*mxfp8*": mxfp8, "nanov2* *subchannel*": blockwise, "*current*": tensorwise, "*_mixed": null}
    else: null
  uses_fsdp: {if: dist.use_megatron_fsdp, then: true, else: {key: ddp.use_megatron_fsdp, default: false}}
flags:
  # The model's own length is only its longest context.
  seq_length: [dataset.seq_length, dataset.sequence_length, seq_length]
  max_position_embeddings: seq_length
  padded_vocab_size: {if: {key: should_pad_vocab, default: true}, else: vocab_size}
  group_query_attention: num_query_groups.stated
  untie_embeddings_and_output_weights: {if: {key: share_embeddings_and_output_weights, default: true}, else: true}
  swiglu: {if: gated_linear_unit, then: {key: function, default: gelu, is_not: "*gelu*"}}
  quick_geglu: {if: gated_linear_unit, then: {key: function, default: gelu, is: "*gelu*"}}
  squared_relu: {key: function, is: "*squared_relu"}
  attention_backend:
    key: [attention_backend._name_, attention_backend._args_.item, attention_backend]
    cases: {1 flash *.flash: flash, 2 fused *.fused: fused, 3 unfused *.unfused: unfused, 4 local *.local: local, 5 auto *.auto: auto}
  hybrid_attention_ratio: {if: hybrid_attention_ratio, then: hybrid_attention_ratio}
  hybrid_mlp_ratio: {if: hybrid_mlp_ratio, then: hybrid_mlp_ratio}
  no_create_attention_mask_in_dataloader: {if: dataset.create_attention_mask, then: false, else: true}
  bf16: {if: {key: named_precision, is: "*_mixed"}, then: {key: named_precision, is_not: fp16*}, else: bf16}
  fp16: {if: {key: named_precision, is: "*_mixed"}, then: {key: named_precision, is: fp16*}, else: fp16}
  fp8_format: [{if: {key: named_precision, is: "*fp8*"}, then: {word: hybrid}}, fp8]
  fp8_recipe: [named_recipe, fp8_recipe]
  fp8_param_gather: {if: {key: named_precision, is: "*fp8*"}, then: {key: named_precision, is_not: "*subchannel*"}, else: [fp8_param_gather, fp8_param]}
  reuse_grad_buf_for_mxfp8_param_ag: {if: {key: named_precision, is: "*mxfp8*"}, then: true, else: reuse_grad_buf_for_mxfp8_param_ag}
  fp4_format: [{if: {key: named_precision, is: "*nvfp4*"}, then: {word: e2m1}}, fp4]
  accumulate_allreduce_grads_in_fp32: {if: {key: named_precision, is: "*_mixed"}, then: false, else: grad_reduce_in_fp32}
  grad_reduce_in_bf16: {if: {key: named_precision, is: "*_mixed"}, else: {if: {key: grad_reduce_in_fp32, default: true}, else: true}}
  main_grads_dtype: [main_grads_dtype._target_, main_grads_dtype]
  main_params_dtype: [main_params_dtype._target_, main_params_dtype]
  exp_avg_dtype: [exp_avg_dtype._target_, exp_avg_dtype]
  exp_avg_sq_dtype: [exp_avg_sq_dtype._target_, exp_avg_sq_dtype]
  megatron_fsdp_main_params_dtype: [megatron_fsdp_main_params_dtype._target_, megatron_fsdp_main_params_dtype]
  megatron_fsdp_main_grads_dtype: [megatron_fsdp_main_grads_dtype._target_, megatron_fsdp_main_grads_dtype]
  megatron_fsdp_grad_comm_dtype: [megatron_fsdp_grad_comm_dtype._target_, megatron_fsdp_grad_comm_dtype]
  output_logit_dtype: [logit_dtype._target_, logit_dtype]
  use_megatron_fsdp: uses_fsdp
  use_distributed_optimizer: {if: ddp.use_distributed_optimizer, then: true, else: use_distributed_optimizer}
  use_nccl_ub: nccl_ub
  ddp_reduce_scatter_with_fp32_accumulation: reduce_scatter_with_fp32_accumulation
  ddp_param_name_patterns_for_fp32_local_accumulation: param_name_patterns_for_fp32_local_accumulation
  disable_parallel_output: {if: {key: parallel_output, default: true}, else: true}
needs: {devices: run_config.yaml does not hold it; pass --devices N}
sections:
  plan: null  # The file records a run, and a recipe does not read it back.
  adapters:
    if: peft.dim.stated
    read: {lora_rank: peft.dim, lora_dropout: peft.dropout, lora_targets: peft.target_modules}
    choices:
      lora_targets:
        {linear_qkv: [q_proj, k_proj, v_proj], linear_proj: o_proj, linear_fc1: [gate_proj, up_proj], linear_fc2: down_proj, "*": []}
unmodelled:
  - quant_recipe: this quantization recipe
    heterogeneous_block_specs: layers of differing sizes; all are priced alike
    num_microbatches_with_partial_activation_checkpoints: recompute that differs between micro-batches (adds memory)
    use_layer_wise_distributed_optimizer: whole tensors dealt to ranks
    restore_modelopt_state: the model's changes that the checkpoint holds
  - {key: store_param_remainders, if: {if: use_precision_aware_optimizer, then: 1 - store_param_remainders}, note: the master's upper half is priced as shared with the weight (adds memory)}
  - {key: model._target_, if: {key: model._target_, is_not: "*GPTModelProvider *MLAModelProvider *HybridModelProvider *MambaModelProvider *Llama* *Qwen2Model* *Qwen3Model* *Qwen3MoE* *DeepSeek*"}, note: what this class adds to Megatron-Core's layers; their sizes are priced}
refused:
  - key: launch.command
    if: launch.command.stated
    note: this starts a Python recipe of Megatron-Bridge, which memest never runs. Pass the run_config.yaml that it saves beside each checkpoint, with --devices N
  - {key: model._target_, if: {key: model._target_, is: "*T5* *Bert* *Mimo* *Flux* *Wan*"}, note: "memest prices GPT-style decoders, and this model is none"}
harmless: >-
  rng rerun_state_machine optimizer_config_override_provider validation scheduler logger tokenizer checkpoint ft straggler
  nvrx_straggler profiling tensor_inspect inprocess_restart
  params_dtype pipeline_dtype autocast_* enable_autocast fp32 hf_model_* generation_config *_layer_spec *_stack_spec
  use_transformer_engine_full_layer_spec scatter_embedding_sequence_parallel mtp_enabled keep_mtp_spec_in_bf16
  use_arbitrary_attention_mask data_parallel_size bucket_size num_buckets pad_buckets_for_high_nccl_busbw average_in_collective
  check_* num_epochs skip_sync_grad_norm_across_mp fsdp_all_gather_in_start_param_sync megatron_fsdp_use_decoupled_grad
  megatron_fsdp_cuda_graph_mode cuda_graph_use_single_mempool cuda_graph_retain_backward_graph gtp_* expert_gtp_*
  decoupled_weight_decay soap_* adaptive_muon_* grad_norm_skip_threshold qk_clip_* use_kitchen disable_parameter_transpose_cache
  use_inference_optimized_layers hetereogenous_dist_checkpoint lazy_init use_gloo_process_groups external_gpu_device_mapping
  enable_megatron_core_experimental use_decentralized_pg dsa_indexer_* rampup_batch_size
