# Hugging Face transformers in eager PyTorch, with DDP, FSDP or DeepSpeed.
rules: torch
validation: tensors were compared with steps on a CPU, and the pool is fitted to published GPU runs; all were used in development; see docs/accuracy.md
unmeasured:
  optimizer: {optimizer: sgd sgd_no_momentum amsgrad muon adamw_8bit adafactor}
  offload: offload_optimizer + offload_params + offload_activations
  objective: {objective: kto reward grpo ppo}
  quantised weights: {quantize: int8 int4}
  quantised experts: quantize_experts
  loss kernel: loss
  tp, pp, cp or ep: tp * pp * cp * ep > 1
  selective recompute: {recompute: selective}
gradient_preallocation: never
even_rounds: true
degrees: []  # A job may state tp or cp, but a search adds neither.
recompute_modes: [none, full]
sharding_groups: [[none, fsdp], [zero1, zero2, zero3]]
remedies:
  {loss: chunked, sync_each_batch: true, rollout_sleeps: true, optimizer: adamw_8bit,
   offload_activations: true, offload_optimizer: true, offload_params: true, parked: [weights, optimizer]}
lighter_training: [{lora_rank: 16, lora_targets: all_linear}, {quantize: nf4}, {quantize_experts: true}]

# Batches of fine-tuning differ in length, so the logits seldom fit the block of the last ones,
# and each further size of tensor leaves segments of its own, which weigh most in a small job.
pool_slack: {largest_tensor: [0.3, 1, 2], small_blocks: [0, 300MiB, 1500MiB]}

defaults:
  seq: 2048
  overlap_dp: true
  attention: sdpa
  etp: 1
  replicate_vocab: true
  softmax_bytes: 4
  adapter_bytes: 4
  fused_expert_gate: true
  recompute_ops: [mlp, moe]

# A fused kernel draws its dropout mask again, and needs no mask for padding.
costless: [attention_dropout, dense_mask]

# What is missing where a field is priced in part, or where words help. The engine lists the rest.
unpriced:
  fp8: activations are priced in the compute type
  offload_ops: these tensors are priced as kept (saves memory)
  deferred_output_grads: the deferred tensors are not counted (adds memory)
  moe_dispatcher: only the all-to-all dispatcher is priced

slots:
  embedding.activations: torch_embedding
  embedding.grads: torch_gradients
  embedding.comm.dp: torch_weight_buffers
  layer.activations: torch_layer_activations
  layer.grads: torch_gradients
  layer.comm.dp: torch_weight_buffers
  output.activations: torch_output
  output.grads: torch_gradients
  output.comm.dp: torch_weight_buffers
  norm.activations: torch_norms
  attn.qkv: torch_qkv
  attn.score: torch_attention
  attn.proj: torch_projection
  ffn.activations: torch_mlp
  ffn.moe_activations: torch_moe
  pipeline.inputs: torch_inputs
  rank.workspace: torch_workspaces
  rank.buckets: torch_buckets
  rank.optimizer_step: torch_optimizer_step
