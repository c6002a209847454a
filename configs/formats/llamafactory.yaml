description: LLaMA-Factory's YAML or command line
base: trainer
defaults:
  stage: sft
  finetuning_type: lora
  cutoff_len: 2048
  lora_rank: 8
  lora_target: all
  lora_dropout: 0
derived:
  length: cutoff_len
  loads_wide: false
  widens_trained: {if: [pure_bf16, use_badam], then: false, else: true}
  uses_liger: {key: enable_liger_kernel, default: false}
read:
  objective: {key: stage, cases: {sft pt: sft, rm: reward, dpo: dpo, kto: kto, ppo: ppo}}
  recompute: {if: disable_gradient_checkpointing, then: none, else: full}
  attention: {key: flash_attn, cases: {auto sdpa: sdpa, disabled: eager, fa2 fa3: flash}}
  lora_rank: {if: {key: finetuning_type, is: lora}, then: lora_rank}
choices:
  lora_targets: {all: all_linear, "*": all_linear}
sections:
  lora:
    if: {key: finetuning_type, is: lora}
    read: {lora_targets: lora_target, lora_dropout: lora_dropout}
