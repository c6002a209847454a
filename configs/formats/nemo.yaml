# The keys are those of launcher_scripts/conf/training in NVIDIA/NeMo-Framework-Launcher 26e42fa9.
description: NeMo 1's YAML for pre-training a GPT-style model
base: megatron-args
arguments: {at: model}
environment: [env_vars, model.env_vars]
defaults: {activation: gelu, bias: true, share_embeddings_and_output_weights: true, megatron_amp_o2: false}
derived:
  number_type: [trainer.precision, precision]
  is_distributed: {key: optim.name, is: distributed_fused_adam mcore_distributed_optim}
  recomputes_layers: {key: activations_checkpoint_granularity, is: full}
flags:
  seq_length: encoder_seq_length
  encoder_seq_length: []
  vocab_size: override_vocab_size
  group_query_attention: num_query_groups.stated
  untie_embeddings_and_output_weights: {if: share_embeddings_and_output_weights, then: false, else: true}
  disable_bias_linear: {if: bias, then: false, else: true}
  add_qkv_bias: qkv_bias
  swiglu: {key: activation, is: swiglu fast-swiglu}
  quick_geglu: {key: activation, is: geglu fast-geglu reglu fast-reglu}
  squared_relu: {key: activation, is: squared-relu}
  normalization: {key: normalization, cases: {rmsnorm: RMSNorm, layernorm layernorm1p low_precision_layernorm: LayerNorm}}
  bf16: {key: number_type, is: bf16*}
  fp16: {key: number_type, is: 16 16-mixed fp16}
  fp8_format: {if: fp8, then: {word: hybrid}}
  fp8_param_gather: fp8_params
  grad_reduce_in_bf16: {key: optim.grad_sync_dtype, is: bf16}
  use_distributed_optimizer: is_distributed
  optimizer: {key: optim.name, cases: {"*adam* mcore_distributed_optim": adam, sgd: sgd}, else: [optim.name]}
  use_torch_fsdp2: fsdp
  tp_comm_overlap: {if: tensor_model_parallel_size > 1, then: ub_tp_comm_overlap}
  recompute_granularity: activations_checkpoint_granularity
  recompute_method: {if: recomputes_layers, then: activations_checkpoint_method}
  recompute_num_layers: {if: recomputes_layers, then: activations_checkpoint_num_layers}
  no_overlap_p2p_communication: []
  no_create_attention_mask_in_dataloader: {key: get_attention_mask_from_fusion, default: true}
  deterministic_mode: [deterministic_mode, deteministic_mode]
read:
  devices: trainer.num_nodes * trainer.devices
  parallel_residual: mcore_customization_config.parallel_attention
needs: {vocab: NeMo takes it from the tokenizer; pass its size as --set vocab=N}
sections:
  plan:
    at: model
    paste:
      recompute=full:
        {recompute_granularity: null, recompute_method: null, recompute_num_layers: null,
         activations_checkpoint_granularity: full, activations_checkpoint_method: uniform, activations_checkpoint_num_layers: 1}
      sharding=none: null
      sharding=zero1: {use_distributed_optimizer: null, optim.name: mcore_distributed_optim}
    harmless: "*"
unmodelled:
  - num_micro_batches_with_partial_activation_checkpoints, activations_checkpoint_layers_per_pipeline:
      recompute that differs between micro-batches or stages; all are priced alike
    ffn_dropout: the mask of this dropout (adds memory)
    headscale: the scaled copy of attention's output (adds memory)
    fsdp: priced as FSDP2, fully sharded
  - {key: megatron_amp_O2, if: 1 - megatron_amp_o2, note: "fp32 weights under autocast; 16-bit weights with an fp32 master are priced (adds memory)"}
  - {key: mcore_gpt, if: 1 - mcore_gpt, note: NeMo's own layers; Megatron-Core's are priced}
  - {key: transformer_block_type, if: {key: transformer_block_type, is_not: pre_ln}, note: priced with a norm before each branch}
  - {key: peft.peft_scheme, if: {key: peft.peft_scheme, is_not: none}, note: adapters on frozen weights; full training is priced (saves memory)}
refused:
  - {key: model, if: {if: num_layers.stated * encoder_seq_length.stated, then: false, else: true}, note: &other "memest reads NeMo's files for GPT-style decoders, which state model.num_layers and model.encoder_seq_length"}
  - {key: model, if: bert_binary_head.stated + retro.stated + mm_cfg.stated + img_h.stated + num_tokentypes.stated, note: *other}
harmless: >-
  run env_vars s3_checkpointing exp_manager hydra defaults name restore_from_path data tokenizer nsys_profile apex_transformer_log_level attention_type
  bias_dropout_add_fusion do_layer_norm_weight_decay enable_megatron_timers megatron_timer_kwargs fp8_e4m3 fp8_hybrid gc_interval
  grad_allreduce_chunk_size_mb grad_div_ar_fusion gradient_as_bucket_view native_amp_* normalize_attention_scores pre_process
  post_process reduce_amax resume_from_checkpoint scale_positional_embedding sharp nccl_ub sync_batch_comm ub_tp_comm_overlap_cfg use_emha
  use_scaled_init_method validation_param_sync_overlap fsdp_* overlap_p2p_comm
  transformer_engine use_flash_attention
