# The `marks` of each file in formats/. They are here so that a run parses only the table it needs.
megatron: []
memest: memest
megatron-model-args: MODEL_ARGS
megatron-args: []
megatron-log: megatron_log
megatron-bridge:
  any: [_target_ model.num_layers train.micro_batch_size, model._target_ train.micro_batch_size ddp]
  commands: [run_recipe.py, setup_experiment.py]
nemo: {any: [trainer model.micro_batch_size, trainer model.encoder_seq_length]}
primus: [modules.pre_trainer, modules.post_trainer]
flagscale: [experiment.task, system model.num_layers data]
gpt-neox: {any: [pipe_parallel_size, model_parallel_size num_layers, num_layers seq_length train_micro_batch_size_per_gpu], beats: deepspeed}
swift-megatron:
  any: [model micro_batch_size !base_model, model global_batch_size !base_model, model tensor_model_parallel_size !base_model]
  beats: [swift, huggingface]
  commands: [megatron sft, megatron pt, megatron rlhf]
slime: {commands: [train.py --rollout_batch_size, train_async.py --rollout_batch_size]}
torchtitan: model.flavor
torchtitan-command: {commands: [torchtitan.train --module, train.py --module --config]}
torchtune: {any: [model._component_, policy_model._component_], commands: [tune run]}
axolotl:
  any: [base_model !architectures !hidden_size, sequence_len micro_batch_size !architectures !hidden_size]
  commands: [axolotl train, axolotl.cli.train]
mindformers-v2: distribute_parallel_config
mindformers:
  any: [model.model_config, parallel_config, base_config]
  unless: [distribute_parallel_config, parallelism.dp, tokens.sequence_length, model.model_config.is_llama_config]
hyperparallel: [model.config_overrides, train.accelerator, accelerator model]
mindformers-pynative: parallelism training model !model.flavor !model.model_config !model.config_overrides !accelerator
megatron-yaml: language_model model_parallel
mindspeed-mm: {any: [text_decoder, image_encoder], beats: huggingface}
huggingface:
  any: [model_type, architectures]
  unless: [base_model !architectures !hidden_size, sequence_len !architectures !hidden_size, model dataset, model output_dir]
  beats: [accelerate, deepspeed]
accelerate: {any: [distributed_type, compute_environment], beats: deepspeed}
deepspeed:
  any: [zero_optimization, train_batch_size, train_micro_batch_size_per_gpu]
  unless: [pipe_parallel_size, model_parallel_size, num_layers, seq_length, train_files, max_prompt_length, max_response_length, micro_batch_size_per_gpu]
trainer:
  any: [model_name_or_path block_size, model_name_or_path model_max_length, model_name_or_path train_file]
  unless: [model_type, architectures]
  beats: trl
  commands: ["*.py --model_name_or_path", "*.py --per_device_train_batch_size"]
llamafactory:
  any: [model_name_or_path stage, model_name_or_path finetuning_type, model_name_or_path template, model_name_or_path cutoff_len, model train_dataset cutoff_len]
  beats: [trainer, trl]
  commands: [llamafactory-cli train, lmf train, llamafactory.cli train, train.py --stage, train.py --finetuning_type, train_bash.py --stage]
trl:
  any: [model_name_or_path]
  unless: [model_type, architectures]
  commands: [trl sft, trl dpo, trl kto, trl grpo, trl rloo, trl reward, sft.py --config, dpo.py --config, kto.py --config, orpo.py --config, grpo.py --config,
    run_sft.py, run_dpo.py, run_orpo.py, sft.py --model_name_or_path, dpo.py --model_name_or_path, kto.py --model_name_or_path, grpo.py --model_name_or_path,
    rloo.py --model_name_or_path, orpo.py --model_name_or_path, cpo.py --model_name_or_path, reward.py --model_name_or_path,
    reward_modeling.py --model_name_or_path, "*.py --model_name_or_path --use_peft", "*.py --model_name_or_path --num_generations",
    "*.py --model_name_or_path --max_completion_length", "*.py --model_name_or_path --beta", "*.py --model_name_or_path --total_episodes",
    "*.py --model_name_or_path --reward_model_path", "*.py --model_name_or_path --teacher_model_name_or_path"]
swift:
  any: [model tuner_type, model train_type, model rlhf_type, model dataset per_device_train_batch_size, model dataset max_length]
  commands: [swift sft, swift pt, swift rlhf, sft.py --model --dataset, pt.py --model --dataset, rlhf.py --model --dataset]
peft: {any: [peft_type], unless: [model_type, architectures]}
automodel:
  any: [model._target_ step_scheduler, model._target_ distributed, model._target_ dist_env, recipe dist_env, recipe recipe_args]
  commands: [automodel, nemo_automodel.cli.app, finetune.py --config, finetune.py -c, pretrain.py --config, pretrain.py -c, train_ft.py]
verl:
  any: actor_rollout_ref
  commands: [verl.trainer.main_ppo, main_ppo.py, "*.main_ppo", "*.main_dapo", "*.fully_async_main"]
verl-sft:
  any: [model.partial_pretrain, data.micro_batch_size_per_gpu trainer !actor_rollout_ref, data.max_token_len_per_gpu !actor_rollout_ref]
  commands: [verl.trainer.fsdp_sft_trainer, verl.trainer.sft_trainer, verl.trainer.sft_trainer_ray]
