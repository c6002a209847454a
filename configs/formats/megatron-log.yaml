# The dump holds every argument as Megatron resolved it, so a default is not a sign that a feature is on.
description: A log of Megatron-LM or a fork, by the arguments that it prints at the start
base: megatron-args
arguments: {at: megatron_log, lists_defaults: true}
unset: disable
read: {devices: world_size}
derived:
  # Only the layers before Megatron-Core had a choice of DDP.
  is_old: ddp_impl.stated
  tp: [tensor_model_parallel_size, model_parallel_size, 1]
  vocab_step: make_vocab_size_divisible_by * tp
  usual_padding: (vocab_size + vocab_step - 1) // vocab_step * vocab_step
flags:
  # What follows from tp goes on following it.
  padded_vocab_size: {if: padded_vocab_size == usual_padding, else: padded_vocab_size}
  extra_vocab_size: {if: padded_vocab_size.stated, else: extra_vocab_size}
  expert_tensor_parallel_size: {if: expert_tensor_parallel_size != tp, then: expert_tensor_parallel_size}
  tensor_parallel_num_weight_shards: {if: tensor_parallel_num_weight_shards > tp, then: tensor_parallel_num_weight_shards}
  expert_tensor_parallel_num_weight_shards:
    {if: expert_tensor_parallel_num_weight_shards > expert_tensor_parallel_size, then: expert_tensor_parallel_num_weight_shards}
  eval_micro_batch_size: {if: eval_micro_batch_size > micro_batch_size, then: eval_micro_batch_size}
  hybrid_attention_ratio: {if: hybrid_attention_ratio > 0, then: hybrid_attention_ratio}
  hybrid_mlp_ratio: {if: hybrid_mlp_ratio > 0, then: hybrid_mlp_ratio}
  cp_window_size: {if: cp_window_size > 1, then: cp_window_size}
  use_nccl_ub: nccl_ub
  use_distributed_optimizer: {if: use_layer_wise_distributed_optimizer, then: true, else: use_distributed_optimizer}
  no_position_embedding: {if: {key: add_position_embedding, default: true}, else: true}
  # Older versions.
  tensor_model_parallel_size: tp
  micro_batch_size: [micro_batch_size, batch_size]
  transformer_impl: [transformer_impl, {if: is_old, then: {word: local}}]
  use_legacy_models: [use_legacy_models, {if: is_old, then: true}, {if: {key: use_mcore_models, default: true}, else: true}]
  recompute_granularity: [recompute_granularity, {if: activations_checkpoint_method.stated, then: {word: full}}]
  recompute_method: [recompute_method, activations_checkpoint_method]
  recompute_num_layers: [recompute_num_layers, activations_checkpoint_num_layers, checkpoint_num_layers]
  distribute_saved_activations: [distribute_saved_activations, distribute_checkpointed_activations]
  fp8_format: [fp8_format, fp8, {if: fp8_hybrid, then: {word: hybrid}}, {if: fp8_e4m3, then: {word: e4m3}}]
  # Megatron-DeepSpeed.
  group_query_attention: [group_query_attention, num_key_value_heads < num_attention_heads]
  num_query_groups: [num_query_groups, num_key_value_heads]
  use_flash_attn: {if: use_flash_attn_v2, then: true, else: use_flash_attn}
unmodelled:
  deepspeed: DeepSpeed's ZeRO and pipeline; Megatron's own optimizer and schedule are priced
refused:
  - key: tokenizer_type
    if: {key: tokenizer_type, is: Bert*}
    note: this is the log of a BERT or T5 model; memest prices GPT-style decoders
# Defaults of features that another argument turns on, and what is true in every dump.
harmless: >-
  encoder_num_layers model_parallel_size batch_size eval_global_batch_size tokenizer_type inprocess_*
  bert_* mask_prob short_seq_prob img_* patch_* image_size spatial_merge_size num_classes num_channels
  vision_backbone_type vision_pretraining_type swin_* retro_encoder_* retro_num_* retro_verify_*
  expert_interval moe_topk moe_expert_parallel_size optimizer_offload_policy
  use_contiguous_buffers_in_* use_dist_ckpt use_gloo_process_groups deprecated_* *_deprecated
  torch_fsdp2_reshard_after_forward no_bias_* mem_efficient_ln ds_pipeline_enabled
