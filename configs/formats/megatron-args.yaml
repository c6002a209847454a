# The names that Megatron's parsed arguments and Megatron-Core's configs have, where they are not its flags'.
description: A mapping of Megatron's arguments by their names in Python; the base of other formats
runtime: megatron
arguments: {inverts: true}
derived:
  has_stages: pipeline_model_parallel_size > 1
  chunks: [num_virtual_stages_per_pipeline_rank, virtual_pipeline_model_parallel_size]
  interleaves: {if: has_stages, then: chunks > 1}
  group: [microbatch_group_size_per_vp_stage, microbatch_group_size_per_virtual_pipeline_stage]
flags:
  num_experts: [num_experts, num_moe_experts]
  disable_bias_linear: [disable_bias_linear, {if: add_bias_linear.stated, then: {if: add_bias_linear, then: false, else: true}}]
  decoder_first_pipeline_num_layers: {if: has_stages, then: [decoder_first_pipeline_num_layers, num_layers_in_first_pipeline_stage]}
  decoder_last_pipeline_num_layers: {if: has_stages, then: [decoder_last_pipeline_num_layers, num_layers_in_last_pipeline_stage]}
  num_virtual_stages_per_pipeline_rank: {if: interleaves, then: chunks}
  # A saved config holds the default, pp, which must go on following pp.
  microbatch_group_size_per_virtual_pipeline_stage: {if: group != pipeline_model_parallel_size, then: group}
  no_bias_swiglu_fusion: {if: {key: [bias_swiglu_fusion, bias_activation_fusion], default: true}, else: true}
  no_bias_gelu_fusion: {if: {key: [bias_gelu_fusion, bias_activation_fusion], default: true}, else: true}
  no_overlap_p2p_communication: {if: interleaves, then: {if: {key: overlap_p2p_comm, default: true}, else: true}}
  disable_mamba_mem_eff_path: [disable_mamba_mem_eff_path, {if: {key: use_mamba_mem_eff_path, default: true}, else: true}]
  fp8_format: [fp8_format, fp8]
  fp8_param_gather: [fp8_param_gather, fp8_param]
  fp4_format: [fp4_format, fp4]
  fp4_param_gather: [fp4_param_gather, fp4_param]
  # Their default, full, names no part.
  cuda_graph_modules: {if: {key: cuda_graph_modules, is_not: full}, then: cuda_graph_modules}
  cuda_graph_scope: {if: {key: cuda_graph_scope, is_not: full}, then: cuda_graph_scope}
  min_offloaded_tensor_size: {if: fine_grained_activation_offloading, then: {if: min_offloaded_tensor_size > 1048576, then: min_offloaded_tensor_size}}
  cpu_offloading_num_layers: {if: {key: cpu_offloading, default: true}, then: cpu_offloading_num_layers}
sections:
  plan:
    paste:
      tp: {tensor_model_parallel_size: field.tp}
      pp: {pipeline_model_parallel_size: field.pp}
      cp: {context_parallel_size: field.cp}
      ep: {expert_model_parallel_size: field.ep}
      vpp: {virtual_pipeline_model_parallel_size: field.vpp}
      micro_batch: {micro_batch_size: field.micro_batch}
      sequence_parallel=true: {sequence_parallel: true}
      sequence_parallel=false: {sequence_parallel: false}
      recompute=full: {recompute_granularity: full, recompute_method: uniform, recompute_num_layers: 1}
      sharding=zero1: {use_distributed_optimizer: true}
      sharding=none: {use_distributed_optimizer: false}
      loss=in_place: {cross_entropy_loss_fusion: true, cross_entropy_fusion_impl: te}
  core:
    harmless: >-
      _* *_func *init_method* timers apply_rope_fusion perform_initialization barrier_with_l1_time
      tp_comm_bulk_* tp_comm_overlap_* tp_comm_split_* tp_comm_atomic_* batch_p2p_* deallocate_pipeline_outputs
      layernorm_zero_centered_gamma use_te_rng_tracker moe_token_dropping seq_len_interpolation_factor rope_scaling
      cpu_offloading_activations cpu_offloading_weights cpu_offloading_double_buffering add_position_embedding
      enable_gloo_process_groups enable_one_logger gradient_reduce_div_fusion async_tensor_model_parallel_allreduce
      use_tokenizer_model_from_checkpoint_args muon_split_qkv exit_on_missing_checkpoint
