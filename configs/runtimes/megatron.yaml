# Megatron-LM with Transformer Engine.
rules: megatron
validation: compared with measured runs of Megatron-LM on GPUs, which were used in development; see docs/accuracy.md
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
tuning: [etp, overlap_ep, recompute_ops, output_takes_slot, embedding_takes_slot]
# From the cheapest up. A search leaves out the modules that a model lacks.
recompute_sets:
  - [norm_output]
  - [norm_output, moe_act]
  - [mla_up_proj]
  - [norm_output, moe_act, mla_up_proj]
  - [norm_output, moe_act, mla_up_proj, mlp]
  - [norm_output, mla_up_proj, mlp, moe]
remedies: {loss: in_place}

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
