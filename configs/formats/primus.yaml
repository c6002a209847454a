# The keys are those of primus/configs/modules/megatron and primus/configs/models/megatron in AMD-AGI/Primus fd1eeabb.
description: A Primus experiment for its Megatron backend
base: megatron-args
arguments: {at: [modules.pre_trainer.overrides, modules.post_trainer.overrides]}
variables: true
files:
  extends: {is: base}
  modules.pre_trainer.config: &module {is: base, under: primus/configs/modules/megatron}
  modules.pre_trainer.model: &model {is: base, under: primus/configs/models/megatron}
  modules.post_trainer.config: *module
  modules.post_trainer.model: *model
derived:
  backend: [modules.pre_trainer.framework, modules.post_trainer.framework]
  sync_free: {if: enable_primus_turbo, then: {key: turbo_sync_free_moe_stage, default: 0}, else: 0}
  uses_deepep: {if: enable_primus_turbo, then: {if: sync_free > 1, then: true, else: use_turbo_deepep}}
flags:
  moe_token_dispatcher_type: {if: uses_deepep, then: {word: flex}, else: moe_token_dispatcher_type}
  moe_permute_fusion: {if: sync_free, then: true, else: moe_permute_fusion}
  moe_grouped_gemm: {if: enable_primus_turbo * use_turbo_grouped_gemm + (sync_free > 1), then: true, else: moe_grouped_gemm}
  moe_latent_size: [moe_latent_size, routed_expert_hidden_size]
  mtp_num_layers: [mtp_num_layers, num_nextn_predict_layers]
  num_distributed_optimizer_instances: {if: data_parallel_replicate_degree > 1, then: data_parallel_replicate_degree, else: num_distributed_optimizer_instances}
  is_hybrid_model: {if: {key: model_type, is: mamba}, then: true, else: is_hybrid_model}
  stage: []
  output_logit_softcapping: final_logit_softcapping
read:
  top_k: moe_router_topk
needs: {devices: a Primus file does not hold it; pass --devices N}
sections:
  plan: {if: modules.pre_trainer.stated, at: modules.pre_trainer.overrides, harmless: "*"}
  adapters:
    if: lora.enabled
    at: lora
    read:
      lora_rank: {key: dim, default: 32}
      lora_dropout: dropout
      lora_targets: {if: target_modules.stated, then: target_modules, else: {word: all_linear}}
    choices:
      lora_targets:
        {linear_qkv: [q_proj, k_proj, v_proj], linear_proj: o_proj, linear_fc1: [gate_proj, up_proj], linear_fc2: down_proj,
         all_linear: all_linear, "*": []}
    harmless: "*"
unmodelled:
  - recompute_layer_ids: these layers are priced as the recompute keys say
    decoder_pipeline_manual_split_list: this split; the layers are priced as spread evenly
    patch_zero_bubble, patch_primus_pipeline: Primus's own pipeline schedule; 1F1B is priced
    patch_moe_overlap: what this overlap of expert communication keeps
    enable_odc: this exchange of sharded weights, and its buffers
    enable_turbo_attention_float8: attention in fp8; it is priced in 16 bits
    no_fp8_weight_transpose_cache: the weights' fp8 transposes are priced as kept (saves memory)
    use_turbo_mega_moe, use_turbo_fused_act_with_probs, use_deprecated_20241209_moe_layer: this expert kernel; Megatron's is priced
    fused_ce_mode: the loss fused with the output layer; the logits are priced in full (saves memory)
    lfm_layer_types: convolutions in place of attention; every layer is priced with attention
    weight_deosc: the weights' history (adds memory)
    enable_odc_lb_mini: batches packed up to lb_mini_max_token_len; seq_length is priced
    enable_torch_compile: the layers are priced uncompiled (saves memory)
  - {key: turbo_sync_free_moe_stage, if: sync_free > 1, note: buffers sized for the most rows that a rank could get (adds memory)}
  - {key: model_type, if: {key: model_type, is_not: gpt mamba}, note: this model's own layers; Megatron's are priced}
refused:
  - {key: backend, if: {key: backend, is_not: megatron}, note: "memest reads Primus's Megatron backend only; pass the model's config.json with options"}
harmless: >-
  lora work_group user_name exp_name workspace platform bases trainable *sink_level disable_tensorboard disable_wandb disable_mlflow mlflow_*
  generate_tracelens_report disable_compile_dependencies use_rocm_mem_info* disable_profiler_* torch_profiler_* use_nsys_profiler
  auto_continue_train disable_last_saving pp_warmup dump_pp_data wall_clock_step_timer empty_cache_interval mock_dataset
  moe_router_force_load_balancing_type weight_deosc_* use_turbo_* turbo_* mxfp4_* use_sink_attention sink_* attn_sink
  moe_use_fused_router_with_aux_score disable_primus_topk_router disable_delayed_scaling_patches router_logit_softcapping
  conv_l_cache conv_bias fused_ce_chunks use_fla_* fla_* use_short_conv fused_padded_mla_attention sft_* activation_func
  torch_compile* odc_* debug_scheduler_table enable_zb_runtime pre_communication_optimization zero_bubble_* enable_zero_bubble
  enable_optimizer_post_validation enable_exactly_numeric_match enable_1f1b_v allow_padding_num_layers interleave_group_size
  offload offload_chunk_num offload_time auto_offload_time offload_overlap_sr offload_ops num_seq_splits cpu_offload pp_algorithm
  communication_method pp_max_mem pp_cost_* keep_fp8_transpose_cache_when_using_custom_fsdp
  bert_* mask_prob short_seq_prob retro_* vision_* swin_* num_classes img_h img_w num_channels patch_dim
  langrl_* hc_* kda_* v4_* use_v4_* use_kimi_* quantile_balancing_* activation_situ_* attn_res_block_size attn_sliding_window
  hybrid_attention_enabled latent_moe_use_norm mla_use_* moe_router_bias_update_rule mtp_layer_type mtp_use_separate_hc_head
  clean_docker_container gpu_max_hw_queues hsa_* nvte_* legacy_gg primus_deterministic using_aic
  num_hash_layers fully_parallel_save lb_mini_* enable_packed_sequences use_packed_attention
