description: MindFormers' YAML, legacy and mcore
runtime: mindspore
defaults: {use_legacy: true, runner_config.batch_size: 1, micro_batch_interleave_num: 1}
read:
  micro_batch: runner_config.batch_size * micro_batch_interleave_num
  optimizer:
    {key: optimizer.type, cases: {sgd momentum: sgd, "*adam*": adamw}, else: {word: adamw, note: priced as AdamW}}
  offload_optimizer: optimizer.swap
  split_checkpoints: recompute_config.recompute_slice_activation
  reshard_after_forward: {key: recompute_config.parallel_optimizer_comm_recompute, default: false}
sections:
  model:
    if: model.model_config
    at: model.model_config
    fields: {router_fp32: true}
    read:
      name: top.trainer.model_name
      tie_embeddings: [tie_word_embeddings, {key: untie_embeddings_and_output_weights, cases: {true: false, false: null}}]
      gated_mlp: gated_linear_unit
      qkv_bias: [qkv_has_bias, add_qkv_bias, attention_bias, add_bias_linear]
      proj_bias: [out_proj_has_bias, attn_proj_has_bias, add_bias_linear]
      mlp_bias: add_bias_linear
      fused_qkv: qkv_concat
      fused_gate: [mlp_concat, qkv_concat]
      hidden_dropout: [hidden_dropout, hidden_dropout_prob]
      attention_dropout: [attention_dropout, attention_dropout_prob, attention_probs_dropout_prob]
      norm: {key: rmsnorm, cases: {true: rms, false: layer}}
      latent_norm: qk_layernorm
      qk_norm: {key: qk_layernorm, cases: {true: head, false: none}}
      attention: {if: {key: use_flash_attention, default: 1 - top.use_legacy}, then: flash, else: eager}
      cp_algorithm: {if: use_ring_attention, then: ring}
      dense_mask:
        {if: use_ring_attention, then: false,
         else: {if: [use_attn_mask_compression, use_eod_attn_mask_compression], then: false, else: true}}
      layers: [num_layers, num_hidden_layers, n_layer]
      hidden: [hidden_size, {if: top.use_legacy, then: embedding_size}]
      heads: [num_heads, num_attention_heads, n_head]
      kv_heads: [{if: multi_query_attention, then: multi_query_group_num}, n_kv_heads, num_key_value_heads, num_query_groups]
      head_dim: [head_dim, kv_channels]
      vocab: [vocab_size, padded_vocab_size]
      seq: [seq_length, top.train_dataset.data_loader.config.seq_length]
      mtp_layers: {key: [mtp_depth, num_nextn_predict_layers, mtp_num_layers], default: {if: top.use_legacy, then: 0}}
      kv_lora_rank: {if: {key: multi_latent_attention, default: true}, then: kv_lora_rank, else: 0}
      q_lora_rank: q_lora_rank
      qk_nope_head_dim: [qk_nope_head_dim, qk_head_dim]
      qk_rope_head_dim: [qk_rope_head_dim, qk_pos_emb_head_dim]
      v_head_dim: v_head_dim
      learned_positions: {if: field.learned_positions, then: seq_length}
      softmax_bytes:
        key: [softmax_compute_type.bytes, softmax_compute_dtype.bytes, softmax_dtype.bytes]
        default: {if: {key: attention_softmax_in_fp32, default: true}, then: 4, else: 2}
      norm_bytes: {key: [layernorm_compute_type.bytes, layernorm_compute_dtype.bytes, layernorm_dtype.bytes], default: 4}
      stream_bytes: {if: fp32_residual_connection, then: 4, else: [res_dtype.bytes, residual_dtype.bytes]}
    unmodelled:
      - quantization_bit, pre_seq_len, sliding_window: priced as if it were not set
      - {key: moe_token_dispatcher_type, if: {key: moe_token_dispatcher_type, is_not: alltoall}, note: priced as alltoall}
    # Keys for inference, initialisation, the loss's weighting, or kernels of equal memory.
    harmless: >-
      *_token_id *_token *eps *epsilon *theta rope_* rotary_* *scaling* *mscale* beta_* *_factor
      *_coeff *_coef *_rate auto_register batch_size checkpoint_name_or_path do_sample top_k top_p
      temperature repetition_penalty max_decode_length max_new_tokens max_length min_length
      max_position_embedding* use_past* block_size num_blocks is_dynamic extend_method
      pretrain_seqlen init* mean sigma net_name layers_group fine_grain_interleave compute_in_2d
      input_sliced_sig eod_reset parallel_optimizer return_extra_loss *_fusion use_fused_*
      use_rope_slice use_contiguous_* mla_qkv_concat npu_nums_per_device post_layer_norm
      apply_residual_connection_post_layernorm prefix_projection dropout_prob emb_dropout_prob
      embed_dropout_prob n_group topk_group scoring_func moe_router_* moe_token_drop_policy
      use_pad_tokens moe_grouped_gemm position_embedding_type calculate_per_token_loss use_cache
      multiple_of ffn_dim_multiplier expand_ratio pet_config
  experts:
    if: model.model_config
    at: model.model_config
    read: &experts
      experts: [expert_num, n_routed_experts, num_experts, num_moe_experts]
      top_k: [num_experts_chosen, num_experts_per_tok, moe_router_topk]
      moe_ffn: [moe_intermediate_size, moe_ffn_hidden_size]
      shared_experts: [shared_expert_num, n_shared_experts]
      dense_layers: first_k_dense_replace
      normalize_top_k: norm_topk_prob
      router_fp32: [router_dense_type.bytes == 4, moe_router_dtype.bytes == 4]
  moe_config:
    if: model.model_config
    at: moe_config
    read: *experts
    harmless: >-
      *_factor *_factors *_types *_rate balance_via_topk_bias callback_moe_droprate comp_comm_*
      enable_gmm_safe_tokens enable_sdrop expert_group_size group_wise_a2a n_group topk_*
      routing_policy use_fused_ops_* use_gating_sigmoid npu_nums_per_device
  degrees:
    at: parallel_config
    read:
      dp: {if: &auto {key: data_parallel, is: auto}, else: {key: data_parallel, default: 1}}
      tp: {key: model_parallel, default: 1}
      pp: {key: pipeline_stage, default: 1}
      cp: {key: context_parallel, default: 1}
      ep: {key: expert_parallel, default: 1}
      sequence_parallel: {key: use_seq_parallel, default: false}
      micro_batches:
        {if: field.pp > 1, then: {key: micro_batch_num, default: 1},
         else: {key: top.runner_config.gradient_accumulation_steps, default: 1}}
    sections:
      auto: {if: *auto, needs: {devices: data_parallel is auto; pass --devices N}}
    harmless: gradient_aggregation_group ulysses_degree_in_cp
  recompute:
    at: recompute_config
    unmodelled:
      select_recompute_exclude, select_comm_recompute_exclude: priced as recomputed (adds memory)
    harmless: ""
  sharding:
    at: parallel.parallel_optimizer_config
    unmodelled:
      - {key: optimizer_level, if: {key: optimizer_level, is_not: level1}, note: priced as level1}
      - {key: parallel_optimizer_threshold, if: parallel_optimizer_threshold > 64,
         note: "weights of up to this many KB stay whole, but are priced as sharded (adds memory)"}
unmodelled:
  - {key: context.memory_offload, if: {key: context.memory_offload, is: on true},
     note: &offloaded what MindSpore moves to the host is priced on the device (saves memory)}
  - {key: memory_offload, if: {key: memory_offload, is: on true}, note: *offloaded}
  - context.offload_config, offload_config: *offloaded
harmless:
  parallel.pipeline_config: ""
  parallel: "*_config gradients_mean enable_alltoall full_batch search_mode strategy_* dataset_strategy loss_repeated_mean device_num"
  .: "*"
