# The keys and defaults are those of PEFT's LoraConfig.
description: PEFT's adapter_config.json, alone or laid over a model or a recipe
model: base_model_name_or_path
fields: {runtime: transformers, precision: bf16}
defaults: {r: 8, lora_dropout: 0}
read:
  lora_rank: r
  # For most models, PEFT's own choice is the queries and the values.
  lora_targets:
    union:
      - [target_modules, {if: peft_type.stated, then: {word: "q_proj,v_proj"}}]
      - {if: target_parameters, then: {word: experts}}
  lora_dropout: lora_dropout
  dora: use_dora
  trained_ends: modules_to_save
choices:
  lora_targets: {"*": all_linear, all-linear: all_linear, c_proj: [o_proj, down_proj], W_pack: q_proj, gate: [], router: []}
  trained_ends: {"*": [], wte: embedding, word_embeddings: embedding, embed_in: embedding, embed_out: output, score: [], classifier: [], norm: []}
unmodelled:
  - exclude_modules, layers_to_transform.stated: every target of every layer is priced with an adapter (saves memory)
    rank_pattern: every adapter is priced at rank r
    layer_replication: the repeated layers are not counted (adds memory)
    trainable_token_indices: the trained rows are not counted (adds memory)
    lora_bias: the adapters' biases are not counted (adds memory)
    use_qalora, alora_invocation_tokens, arrow_config, use_bdlora: priced as plain LoRA
  - {key: bias, if: {key: bias, is_not: none}, note: the trained biases are not counted (adds memory)}
  - {key: task_type, if: {key: task_type, is_not: causal_lm}, note: priced as a language model with its logits}
assumptions: {target_parameters: priced as adapters on the experts of every layer}
refused:
  - {key: peft_type, if: {key: peft_type, is_not: lora}, note: memest prices only LORA adapters; pass the model with --set lora_rank=N for an adapter of a like size}
harmless: >-
  alpha_pattern auto_mapping corda_config eva_config loftq_config lora_ga_config fan_in_fan_out inference_mode init_lora_weights
  layers_pattern lora_alpha megatron_* revision use_rslora peft_version qalora_group_size runtime_config ensure_weight_tying
  lora_dtype lorap_*
