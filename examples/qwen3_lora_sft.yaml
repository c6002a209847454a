# LoRA on Qwen3-8B, as a recipe for LLaMA-Factory.
model_name_or_path: Qwen/Qwen3-8B
stage: sft
finetuning_type: lora
template: qwen3
cutoff_len: 4096
per_device_train_batch_size: 2
gradient_accumulation_steps: 4
bf16: true
