# A flag is written with underscores. megatron_flags.yaml sorts every flag before these rules run.
description: A launch script or a file of flags for Megatron-LM, MindSpeed or Pai
runtime: megatron
sections:
  model:
    defaults: {extra_vocab_size: 0, first_k_dense_replace: 0}
    read:
      layers: num_layers
      heads: num_attention_heads
      seq: [seq_length, encoder_seq_length]
      hidden: hidden_size
      kv_heads: {if: group_query_attention, then: {key: num_query_groups, default: 1}, else: num_attention_heads}
      ffn: {key: ffn_hidden_size, default: {if: swiglu, then: hidden_size * 8 / 3 // 64 * 64, else: 4 * hidden_size}}
      vocab: {if: padded_vocab_size.stated, then: [vocab_size, padded_vocab_size], else: vocab_size + extra_vocab_size}
      padded_vocab: padded_vocab_size
      vocab_multiple: {key: make_vocab_size_divisible_by, default: 128}
      learned_positions:
        if: [use_rotary_position_embeddings, no_position_embedding, {key: position_embedding_type, is_not: learned_absolute}]
        else: [max_position_embeddings, seq_length]
      mtp_layers: {key: mtp_num_layers, default: 0}
      mtp_shares_weights: mtp_use_repeated_layer
      gated_mlp: {key: [swiglu, quick_geglu], default: false}
      activation:
        - {if: swiglu, then: silu}
        - {if: squared_relu, then: squared_relu}
        - {if: quick_geglu, then: gelu, else: gelu}  # Stated by that flag, and else the default.
      norm: {key: normalization, default: layer}
      tie_embeddings: 1 - untie_embeddings_and_output_weights.stated
      proj_bias: &bias 1 - disable_bias_linear.stated
      mlp_bias: *bias
      router_bias: *bias
      qkv_bias: [add_qkv_bias, *bias]
      qk_norm: {key: qk_layernorm, default: false}
      hidden_dropout: {key: hidden_dropout, default: 0.1}
      attention_dropout: {key: attention_dropout, default: 0.1}
      head_dim: {if: &latent [multi_latent_attention, multi_head_latent_attention], else: kv_channels}
      kv_lora_rank: {if: *latent, then: {key: kv_lora_rank, default: 32}, else: 0}
      experts: {key: num_experts, default: 1}
    sections:
      gate:
        if: [attention_output_gate, head_wise_attn_gate]
        read: {attention.output_gate: {if: attention_output_gate, then: fused, else: per_head}}
      latent:
        if: *latent
        read:
          q_lora_rank: {key: q_lora_rank, default: 0}
          qk_nope_head_dim: {key: qk_head_dim, default: [qk_nope_head_dim, 128]}
          qk_rope_head_dim: {key: qk_pos_emb_head_dim, default: [qk_rope_head_dim, 64]}
          v_head_dim: {key: v_head_dim, default: 128}
          latent_norm: {key: qk_layernorm, default: false}
          qkv_bias: false
      experts:
        if: field.experts > 1
        read:
          top_k: {key: moe_router_topk, default: 2}
          moe_ffn: [moe_ffn_hidden_size, moe_intermediate_size, ffn_hidden_size]
          dense_layers: max(0, first_k_dense_replace)  # MindSpeed writes -1 for none.
          experts.latent: moe_latent_size
          shared_experts: {key: n_shared_experts, default: 0}
          shared_expert_gate: [moe_shared_expert_gate, shared_expert_gate]
  training:
    fields: {mtp_takes_slots: false}
    defaults: {moe_expert_capacity_factor: 0}
    read:
      moe_dispatcher: {key: moe_token_dispatcher_type, default: allgather}
      moe_kernel: {if: moe_grouped_gemm, then: grouped, else: loop}
      fused_permute: {key: moe_permute_fusion, default: false}
      balanced_routing: [moe_router_force_load_balancing, fix_router]
      router_fp32: [router_gating_in_fp32, moe_router_dtype.stated]
      capacity_factor: max(0, moe_expert_capacity_factor)
      # Without padding, a capacity above an even share is only a cap.
      dropless: {if: moe_pad_expert_input_to_capacity, else: {if: moe_expert_capacity_factor > 1, then: true}}
      tp: tensor_model_parallel_size
      pp: {key: pipeline_model_parallel_size, default: 1}
      cp: context_parallel_size
      ep: expert_model_parallel_size
      etp: expert_tensor_parallel_size
      sequence_parallel: {key: sequence_parallel, default: false}
      overlap_tp: tp_comm_overlap
      overlap_dp: overlap_grad_reduce
      micro_batch: micro_batch_size
      schedule: {key: schedules_method, default: {word: 1f1b}}
      micro_batch_group: microbatch_group_size_per_virtual_pipeline_stage
      overlap_ep: overlap_moe_expert_parallel_comm
      precision: {if: bf16, then: mixed_bf16, else: {if: fp16, then: mixed_fp16, else: fp32}}
      stream_bytes: {if: fp32_residual_connection, then: 4}
      gradient_bytes: {if: accumulate_allreduce_grads_in_fp32, then: 4, else: {if: [bf16, fp16], then: {if: grad_reduce_in_bf16, then: 2}}}
      fp8: {if: fp8_format.stated, then: {key: fp8_recipe, default: delayed}, else: {if: fp4_format.stated, then: {word: nvfp4}}}
      fp8_weights: {if: fp8_format.stated, then: fp8_param_gather, else: {if: fp4_format.stated, then: fp4_param_gather}}
      # A bf16 weight is the upper half of its fp32 master, so only the lower half need be stored.
      master_bytes: {if: reuse_fp32_param * bf16, then: 2}
      shard_replicas: num_distributed_optimizer_instances
      offload_optimizer: &offload [optimizer_cpu_offload, swap_optimizer]
      offload_idle_optimizer: &idle [offload_optimizer_states, chunked_optimizer_state_offload]
      offload_fraction: {if: *offload, then: optimizer_offload_fraction, else: {if: *idle, then: optimizer_state_offload_fraction}}
      offload_layers: cpu_offloading_num_layers
      delayed_wgrad: [delay_wgrad_compute, overlap_dispatch_backward_with_experts_wgrad]
      softmax_bytes: {if: [attention_softmax_in_fp32, apply_query_key_layer_scaling], then: 4}
      fused_activation: {if: field.gated_mlp, then: 1 - no_bias_swiglu_fusion.stated, else: 1 - no_bias_gelu_fusion.stated}
      fused_expert_activation: use_fused_weighted_squared_relu
      fused_wgrad: 1 - no_gradient_accumulation_fusion.stated
      dense_mask: 1 - no_create_attention_mask_in_dataloader.stated
      blas_workspace: {if: deterministic_mode, then: {word: 32MiB}}
      deterministic: deterministic_mode
      split_checkpoints: distribute_saved_activations
    choices:
      moe_dispatcher: {alltoall_seq: alltoall}
      schedule: {dualpipev: dualpipe_v}
    refused:
      bf16 * fp16: --bf16 and --fp16 are both given; keep one
      fp4_format.stated * fp8_format.stated: --fp4-format and --fp8-format are both given; keep one
