# fsdp_sft_trainer keeps its FSDP keys under `model`; the newer sft_trainer has an `engine`.
description: verl's SFT trainers, as a command line or Hydra's YAML
base: verl
model: [model.partial_pretrain, model.hf_config_path, model.path]
files:
  defaults: {is: base, stock: &stock _self_ sft_trainer*}
  config_name: {is: base, stock: *stock}
derived:
  is_older: {if: {key: launch.program, is: "*fsdp_sft_trainer*"}, then: true, else: model.partial_pretrain.stated}
  uses_megatron:
    - {key: [engine.strategy, engine._group_], cases: {megatron: true}, else: false}
    - {if: {key: engine, is: megatron}, then: true}
    - {if: {key: defaults, is: "*megatron*"}, then: true, else: false}
  strategy: [model.strategy, engine.strategy, engine._group_, {if: is_older, then: {word: fsdp2}, else: {word: fsdp}}]
  length: {key: data.max_length, default: 1024}
  step_rows: {key: data.train_batch_size, default: 256}
  is_dynamic: [data.use_dynamic_bsz, 1 - is_older]
  token_budget: {key: data.max_token_len_per_gpu, default: 8192}
  device_rows: {key: data.micro_batch_size_per_gpu, default: 4}
  shared_rows: 0
  ulysses: [ulysses_sequence_parallel_size, engine.ulysses_sequence_parallel_size]
  fuses_loss: {key: model.use_fused_kernels, default: false}
  trains_entropy: false
read:
  devices: [launch.visible_devices, {if: trainer.n_gpus_per_node.stated, then: trainer.nnodes * trainer.n_gpus_per_node}]
follow: {devices: null}
paste:
  seq: {data.max_length: field.seq}
  micro_batch: {data.use_dynamic_bsz: {if: is_dynamic, then: false}, data.micro_batch_size_per_gpu: field.micro_batch}
sections:
  reinforcement: null
  model: {at: model}
  fsdp:
    sections:
      model: {at: model}
      engine: {at: [engine, model.fsdp_config], read: {parked: null}, paste: {parked: null}}
      optimizer: {at: optim}
  megatron:
    sections:
      engine: {at: engine, read: {parked: null}}
      optimizer: {at: optim}
      lora: {at: model.lora}
  older:
    if: is_older
    read:
      loss: unfused
      offload_params: &offloads {if: model.fsdp_config.cpu_offload, then: {if: field.fsdp_version == 2, then: true, else: model.fsdp_config.offload_params}}
      offload_optimizer: *offloads
    assumptions:
      - {key: data.micro_batch_size, note: this trainer reads only data.micro_batch_size_per_gpu}
harmless:
  trainer: "*"
  engine: "*_offload"
  data: >-
    *_files *_max_samples *_key *_keys truncation balance_dp_token chat_template use_shm apply_chat_template_kwargs multiturn
    custom_cls pad_mode ignore_input_ids_mismatch num_workers
  .: hydra checkpoint profiler use_remove_padding
