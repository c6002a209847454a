# The stock configs and the defaults are those of torchtitan/models/*/config_registry.py and
# torchtitan/config/configs.py in pytorch/torchtitan b5bcd76c.
description: A script that starts torchtitan with --module and --config
base: torchtitan
subcommands: activation_checkpoint
fields: {attention: flash}
files:
  config:
    is: base
    presets:
      "*":  # Under each of the others.
        training: {num_tokens_per_microbatch_per_dp_rank: 16384, max_context_length: 2048}
        activation_checkpoint: {mode: selective, selective_ac_option: op}
        loss: {num_chunks: 8}
      llama3_debugmodel: {model: {name: llama3, flavor: debugmodel}, parallelism: &looped {pipeline_parallel_schedule: Interleaved1F1B}}
      llama3_8b: &llama3_8b
        model: {name: llama3, flavor: 8B}
        training: &one_8k {num_tokens_per_microbatch_per_dp_rank: 8192, max_context_length: 8192}
      llama3_8b_mxfp8: {<<: *llama3_8b, model: {name: llama3, flavor: 8B, converters: mxfp8}, compile: &layers {enable: true, components: model}}
      llama3_8b_first_85_pct_layers_nvfp4: {<<: *llama3_8b, model: {name: llama3, flavor: 8B, converters: nvfp4}, compile: *layers}
      llama3_70b:
        model: {name: llama3, flavor: 70B}
        training: {num_tokens_per_microbatch_per_dp_rank: 65536, max_context_length: 8192}
        parallelism: {tensor_parallel_degree: 8}
        activation_checkpoint: &full {mode: full}
      llama3_405b:
        model: {name: llama3, flavor: 405B, converters: float8}
        training: {max_context_length: 8192}
        parallelism: {tensor_parallel_degree: 8}
        activation_checkpoint: *full
        compile: {enable: true, enable_async_tensor_parallel: true}
      deepseek_v3_debugmodel: {model: {name: deepseek_v3, flavor: debugmodel_flex_attn}}
      deepseek_v3_16b: &deepseek_16b
        model: {name: deepseek_v3, flavor: 16B}
        training: &four_4k_eager {max_context_length: 4096, disable_cuda_graphs: true}
        parallelism: {<<: *looped, expert_parallel_degree: 8}
        compile: {enable: true, components: loss}
      deepseek_v3_16b_hybridep:
        <<: *deepseek_16b
        training: &four_4k {max_context_length: 4096}
        parallelism: {<<: *looped, expert_parallel_degree: 8, expert_parallel_comm_backend: hybridep}
      deepseek_v3_671b: &deepseek_671b
        <<: *deepseek_16b
        model: {name: deepseek_v3, flavor: 671B}
        parallelism: {<<: *looped, expert_parallel_degree: 2}
      deepseek_v3_671b_float8: {<<: *deepseek_671b, model: {name: deepseek_v3, flavor: 671B, converters: float8}}
      gpt_oss_debugmodel: {model: {name: gpt_oss, flavor: debugmodel}, activation_checkpoint: {mode: none}}
      gpt_oss_20b: {model: {name: gpt_oss, flavor: 20b}, training: *one_8k, activation_checkpoint: *full}
      gpt_oss_120b: {model: {name: gpt_oss, flavor: 120b}, training: *one_8k, activation_checkpoint: *full}
      qwen3_debugmodel: {model: {name: qwen3, flavor: debugmodel}}
      qwen3_moe_debug: {model: {name: qwen3, flavor: debugmodel_moe}, training: *four_4k}
      qwen3_0_6b: {model: {name: qwen3, flavor: 0.6B}, training: *four_4k}
      qwen3_1_7b: {model: {name: qwen3, flavor: 1.7B}, training: *four_4k}
      sft_qwen3_8b_math: {model: {name: qwen3, flavor: 8B}, training: {num_tokens_per_microbatch_per_dp_rank: 2048}}
      qwen3_14b: {model: {name: qwen3, flavor: 14B}, training: *four_4k, activation_checkpoint: *full}
      qwen3_30b_a3b:
        model: {name: qwen3, flavor: 30B-A3B}
        training: &two_4k {num_tokens_per_microbatch_per_dp_rank: 8192, max_context_length: 4096}
        activation_checkpoint: *full
      qwen3_32b: {model: {name: qwen3, flavor: 32B}, training: *two_4k, activation_checkpoint: *full}
      # These need the model's config.json.
      qwen35_0_8b: &qwen35 {model: {name: qwen3_5}, training: *four_4k}
      qwen35_2b: *qwen35
      qwen35_4b: &qwen35_full {<<: *qwen35, activation_checkpoint: *full}
      qwen35_9b: {<<: *qwen35_full, parallelism: {tensor_parallel_degree: 2}}
      qwen35_27b: {<<: *qwen35_full, parallelism: {tensor_parallel_degree: 4}}
      qwen35_35b_a3b: {<<: *qwen35_full, training: *four_4k_eager, parallelism: {tensor_parallel_degree: 2, expert_parallel_degree: 8}}
      qwen35_122b_a10b: {<<: *qwen35_full, training: *four_4k_eager, parallelism: {tensor_parallel_degree: 4, expert_parallel_degree: 8}}
      qwen35_397b_a17b: {<<: *qwen35_full, training: *four_4k_eager, parallelism: {tensor_parallel_degree: 8, expert_parallel_degree: 16}}
derived:
  tokens: training.num_tokens_per_microbatch_per_dp_rank
  # Documents are packed into one row, so a budget that the context does not divide is one sequence.
  length: {if: tokens % training.max_context_length, then: tokens, else: training.max_context_length}
  step_tokens: {key: training.num_tokens_per_train_step, default: -1}
  in_flight: {key: parallelism.num_pp_microbatches, default: 1}
read:
  seq: length
  micro_batch: tokens // length
  sequence_parallel: parallelism.enable_sequence_parallel
follow:
  # A pipeline drains after each round of its micro-batches.
  micro_batches: {if: field.pp > 1, then: in_flight, else: "max(1, step_tokens // (tokens * field.dp))"}
  loss: chunked
  loss_rows: "max(1, field.tokens // loss.num_chunks)"
paste:
  tp: {parallelism.tensor_parallel_degree: field.tp}
  cp: {parallelism.context_parallel_degree: field.cp}
  ep: {parallelism.expert_parallel_degree: field.ep}
  micro_batch: {training.num_tokens_per_microbatch_per_dp_rank: field.micro_batch * field.seq}
sections:
  degrees: {harmless: context_parallel_load_balancer context_parallel_ptrr_mask_key spmd_backend}
  today:
    assumptions:
      - {if: 1 - model.name.stated, note: "the config is not a stock one, so its settings are taken as torchtitan's defaults, with a chunked loss"}
    unmodelled:
      - {if: {if: training.disable_cuda_graphs, else: true}, note: "the step's CUDA graph, with its own pool and the gradients that it keeps allocated (adds memory)"}
      - key: training.num_tokens_per_train_step
        if: (field.pp > 1) * (step_tokens > 0)
        note: one round of the pipeline is priced, without earlier ones' gradients (adds memory)
      - compile.enable_async_tensor_parallel, parallelism.enable_fsdp_symm_mem: its symmetric memory (adds memory)
        override.imports: the modules that these replace are priced as they were
    harmless:
      .: module hf_assets_path dump_folder profiler tokenizer dataloader validator
      launch launch.env: "*"
