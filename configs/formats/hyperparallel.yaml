description: HyperParallel's YAML
runtime: mindspore
overrides: true
fields: {norm_bytes: 4, attention: flash, dense_mask: false}
read:
  name: model.name
  seq:
    - data.max_seq_len
    - dataset.data_transform.max_seq_len
    - dataset.data_config.seq_length
    - model.config_overrides.max_position_embeddings
    - model.config_overrides.seq_length
  softmax_bytes: {key: model.softmax_compute_type.bytes, default: 4}
  devices: context.device_num
  capacity: context.max_device_memory
  reshard_after_forward: fsdp_config.reshard_after_forward
  micro_batch: {key: [train.micro_batch_size, training.micro_batch_size], default: 1}
  split_checkpoints: train.gradient_checkpointing.recompute_slice_activation
  optimizer:
    key: [train.optimizer.type, optimizer._target_]
    cases: {sgd momentum: sgd, "*adam*": adamw}
    else: {word: adamw, note: priced as AdamW}
sections:
  model:
    if: model.config_overrides
    at: model.config_overrides
    read:
      layers: num_hidden_layers
      hidden: hidden_size
      heads: num_attention_heads
      kv_heads: [num_key_value_heads, num_attention_heads]
      head_dim: head_dim
      ffn: intermediate_size
      vocab: vocab_size
      tie_embeddings: tie_word_embeddings
      qk_nope_head_dim: qk_nope_head_dim
      qk_rope_head_dim: qk_rope_head_dim
      v_head_dim: v_head_dim
      moe_ffn: [moe_intermediate_size, intermediate_size]
      # In this format an absent key means none, whatever the model's name.
      kv_lora_rank: {key: kv_lora_rank, default: 0}
      q_lora_rank: {key: q_lora_rank, default: 0}
      mtp_layers: {key: mtp_depth, default: 0}
      experts: {key: num_experts, default: 1}
      top_k: {key: num_experts_per_tok, default: 1}
      shared_experts: {key: num_shared_experts, default: 0}
      dense_layers: {key: first_k_dense_replace, default: 0}
      capacity_factor: {if: [use_gmm, gmm], then: 0, else: {key: "max(1, capacity_factor)", default: 1}}
    aliases: {capacity_factor: [capacity_factor, cap_fact]}
    harmless: multiple_of ffn_dim_multiplier *eps *theta *_token_id rope_* use_cache
  accelerator:
    at: [accelerator, train.accelerator]  # The later spelling, and the first.
    read:
      tp: {key: [tp_degree, tp_size], default: 1}
      pp: {key: [pipeline_parallel_degree, pp_size], default: 1}
      cp: {key: [context_parallel_degree, cp_size], default: 1}
      ep: {key: [expert_parallel_degree, ep_size], default: 1}
      etp: {key: expert_tensor_parallel_degree, default: 1}
      vpp: {key: pp_interleave_num, default: 1}
      schedule: {key: pipeline_scheduler, default: {word: 1f1b}}
      sequence_parallel: {key: [use_seq_parallel, sequence_parallel], default: false}
      cp_algorithm: {if: {key: context_parallel_algo, is: ulysses_cp}, then: all_to_all, else: ring}
    unmodelled:
      - key: context_parallel_algo
        if: {if: field.cp > 1, then: {key: context_parallel_algo, is_not: ulysses_cp colossalai_cp}}
        note: priced as a ring
harmless:
  train.accelerator accelerator: ""
  model: "*_type *_dtype *_path"
  train: mixed_precision *_batch_size max_steps *_epochs seed backend init_device checkpoint logging debug eval* profil*
  train.optimizer: lr* betas eps max_grad_norm weight_decay loss_*
  .: "*"
