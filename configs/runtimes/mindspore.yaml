# MindFormers and HyperParallel.
rules: mindspore
validation: indicative only; compared with one DeepSeek-V3 job's published figures, which were used in development; see docs/accuracy.md
gradient_preallocation: when_accumulating
even_rounds: false
recompute_counts: any
sharding_groups: [[none, zero3]]
ends_need_layers: true
# No measurement covers MindSpore's pool. A static graph plans its memory ahead, so the likely figure
# is PyTorch's best case and the high one its worst, both from the 8 x B200 runs that Moore Threads
# published with SimuMax.
pool_slack: [0.0, 0.02, 0.09]

defaults:
  capacity_caps_pool: true
  precision: amp_bf16
  reshard_after_forward: false
  dense_mask: true
  cp_algorithm: all_gather
  recompute_ops: [ffn_act]

# What is missing where a field is priced in part, or where words help. The engine lists the rest.
unpriced:
  objective: its loss is priced as a cross-entropy over every token
  lora_rank: the activations of LoRA adapters; frozen layers are priced as if trained
  loss: only MindFormers' own cross-entropy is priced
  moe_dispatcher: only the all-to-all dispatcher is priced
  moe_kernel: the experts are priced as one batched matmul
  fp8: activations are priced in the compute type
  offload_ops: these tensors are priced as kept (saves memory)
  deferred_output_grads: the deferred tensors are not counted (adds memory)
  shared_expert_gate: the gate's activations are not counted (adds memory)

slots:
  embedding.activations: mindspore_embedding
  embedding.comm.dp: mindspore_weight_buffers
  layer.comm.dp: mindspore_weight_buffers
  output.comm.dp: mindspore_weight_buffers
  norm.activations: mindspore_norms
  attn.qkv: mindspore_qkv
  attn.score: mindspore_attention
  attn.proj: mindspore_projection
  ffn.activations: mindspore_mlp
  ffn.moe_activations: mindspore_moe
  output.activations: mindspore_output
  pipeline.inputs: mindspore_inputs
