# FlagScale makes a flag of each leaf, and drops one that is false: flagscale/runner/utils.py at da4935ec.
description: FlagScale's train.yaml, or the train/NAME.yaml that it names
runtime: megatron
arguments: {at: [system, model, data, train.system, train.model, train.data], leaves: true}
environment: experiment.envs
files:
  defaults: {is: groups, stock: _self_}
derived:
  node_devices: [experiment.runner.nproc_per_node, launch.visible_devices]
  nodes: {key: experiment.runner.nnodes, default: {if: experiment.runner.hostfile.stated, else: 1}}
  # With these two, FlagScale's Megatron works the MLP's width out as Llama does.
  scaled_width: 4 * hidden_size * 2 // 3 * hidden_dim_multiplier // 1
  plain_width: [scaled_width, 4 * hidden_size * 2 // 3]
flags:
  ffn_hidden_size: [ffn_hidden_size, {if: swiglu, then: (plain_width + multiple_of - 1) // multiple_of * multiple_of}]
  schedules_method: {if: use_dualpipev, then: {word: dualpipev}}
read:
  devices: nodes * node_devices
needs: {devices: "only experiment.runner's nnodes and nproc_per_node give it; pass --devices N"}
unmodelled:
  recompute_granularity_per_stage_micro_batch, recompute_method_per_stage_micro_batch, recompute_num_layers_per_stage_micro_batch:
    recompute that differs between stages and micro-batches; the other recompute keys are priced
  peft_type: adapters on frozen weights; full training is priced (saves memory)
refused:
  - {key: experiment.task.type, if: {key: experiment.task.type, is_not: train}, note: memest prices training; pass the example's train.yaml}
  - {key: experiment.task.backend, if: {key: experiment.task.backend, is_not: megatron}, note: memest reads FlagScale's Megatron backend only}
  - {key: experiment.task.entrypoint, if: {key: experiment.task.entrypoint, is: "*rwkv*"}, note: "memest prices GPT-style decoders, and RWKV is none"}
  - vision_root, disable_vision_class_token, language_model_type: memest does not read FlagScale's multimodal models; pass the model's config.json with options
    enable_hetero: memest prices one kind of device under one strategy; price each mesh of hetero_process_meshes as a job of its own
harmless: >-
  action hydra use_te no_shared_fs norm_init_weight rampup_save_interval enable_variable_seq_lengths hetero_* lora_*
  apply_sft_dataset_separated_loss_mask_if_existed use_partial_reduce_for_shared_embedding
