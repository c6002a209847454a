# Megatron-LM with Transformer Engine.
validation: not yet compared with measured runs
gradient_preallocation: always
even_rounds: false
# The allocator's pool over the peak of live tensors, as low, likely and high: 1.02 to 1.09,
# median 1.05, on the 8 x B200 runs that Moore Threads published with SimuMax.
allocator_slack: [0.02, 0.05, 0.09]

defaults:
  precision: mixed_bf16
  vocab_multiple: 128
  fused_qkv: true
  fused_gate: true
  recompute_ops: [core_attn]

# Fields that this runtime's formulas do not price.
unpriced:
  lora_rank: the activations of LoRA adapters; frozen layers are priced as if trained

slots:
  embedding.activations: megatron_embedding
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
