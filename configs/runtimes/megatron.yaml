# Megatron-LM with Transformer Engine.
rules: megatron
validation: peaks within a median of 0.01% on large measured runs; 0.4% on Megatron-LM's test runs, and 1% on those with FP8, Muon or activation offload
# Features that no measured run had. A condition is an expression, or fields with their words.
unmeasured:
  device: {device: Ascend-910B MI300X}
  kind of context parallelism: {cp_algorithm: ring all_gather, if: cp > 1}
  fp32 training: {precision: fp32}
  FP8 recipe: {fp8: delayed blockwise mxfp8 nvfp4}
  optimizer: {optimizer: sgd sgd_no_momentum amsgrad adamw_foreach adamw_8bit adafactor}
  offloaded state: offload_optimizer + offload_idle_optimizer + offload_params
  offloaded layers: offload_layers
  CUDA graphs: cuda_graphs
  sharded gradients or weights: {sharding: zero2 zero3 fsdp, megatron_fsdp: none double_buffered}
  schedule: {schedule: gpipe zero_bubble zero_bubble_v dualpipe_v seqpipe seqvpp seqsmartvpp}
  deferred output gradient: deferred_output_grads
  adapters or frozen weights: lora_rank + freeze + quantize
gradient_preallocation: always
even_rounds: false
recompute_counts: same_in_each_chunk
sharding_groups: [[none, zero1]]
remedies: {loss: in_place}

# The allocator's pool over the peak of live tensors, less one: low, likely and high. "B200" is the
# 8 x B200 runs that Moore Threads published with SimuMax, which record the pool. "H100" is the
# whole-device readings of vuiseng9/megatron-tutorials, less the context and communicators.
pool_slack:
  plain: [0.02, 0.03, 0.09]              # B200: 0.02 to 0.07
  unfused_loss: [0.02, 0.06, 0.12]       # H100: 0.03 to 0.11
  experts: [0.03, 0.05, 0.09]            # B200, padded to capacity: 0.04 to 0.06
  dropless_exchange: [0.10, 0.18, 0.27]  # B200 with DeepEP: 0.13 to 0.26; H100: 0.15 to 0.26
  context: [0.025, 0.075, 0.13]          # B200: 0.03 to 0.09; H100: 0.06 to 0.11
  ring: [0.05, 0.16, 0.28]               # H100: 0.08 to 0.26

defaults:
  precision: mixed_bf16
  vocab_multiple: 128
  fused_qkv: true
  fused_gate: true
  recompute_ops: [core_attn]

# A fused kernel draws its dropout mask again. Each activation and rotation is one kernel.
costless: [heads, attention_dropout, activation, rotary_fraction, rotary_joined]

# What is missing where a field is priced in part, or where words help. The engine lists the rest.
unpriced:
  objective: its loss is priced as a cross-entropy over every token
  loss=chunked: priced as in_place, which keeps all the logits (saves memory)
  lora_rank: the activations of LoRA adapters; frozen layers are priced as if trained

slots:
  embedding.activations: megatron_embedding
  embedding.comm.dp: megatron_state_buffers
  layer.comm.dp: megatron_state_buffers
  output.comm.dp: megatron_state_buffers
  norm.activations: megatron_norms
  attn.qkv: megatron_qkv
  attn.score: megatron_attention
  attn.proj: megatron_projection
  ffn.activations: megatron_mlp
  ffn.moe_activations: megatron_moe
  output.activations: megatron_output
  pipeline.inputs: megatron_inputs
  rank.workspace: megatron_workspaces
  rank.placeholder_grads: megatron_placeholders
  rank.buckets: megatron_buckets
  rank.optimizer_step: megatron_optimizer_step
