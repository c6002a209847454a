# What every runtime starts from.

# Dropless routing is never even. In Megatron-LM's functional tests, peaks lie 2 to 3% above an even
# estimate, and drift up during a run by 11% at worst.
expert_imbalance: [0.0, 0.03, 0.11]

defaults:
  image_tokens: 1024

# What the framework has, and so what a search may vary.
degrees: [tp, pp, cp, ep]
recompute_modes: [none, selective, full]

# A slot that nothing binds emits nothing.
slots:
  embedding.params: embedding_params
  embedding.weights: weights
  embedding.grads: gradients
  embedding.optimizer: optimizer_state
  embedding.comm.dp: sharded_state_buffers
  layer.params: layer_params
  layer.weights: weights
  layer.grads: gradients
  layer.optimizer: optimizer_state
  layer.activations: layer_activations
  layer.comm.dp: sharded_state_buffers
  layer.comm.tp: sequence_gather_buffer
  layer.comm.cp: context_buffers
  layer.comm.ep: expert_buffers
  layer.comm.ep_balanced: balanced_expert_buffers
  layer.comm.ep_imbalanced: imbalanced_expert_buffers
  output.params: output_params
  output.weights: weights
  output.grads: gradients
  output.optimizer: optimizer_state
  output.comm.dp: sharded_state_buffers
  attn.params: attention_params
  norm.params: norm_params
  ffn.params: mlp_params
  ffn.routed_params: expert_params
  ffn.shared_params: shared_expert_params
  part.params: part_params
  part.activations: part_activations
  mtp.params: mtp_params
  mtp.activations: mtp_activations
  flops.router: router_flops
  flops.expert_balanced: balanced_expert_flops
  flops.expert_imbalanced: imbalanced_expert_flops
  flops.shared_expert: shared_expert_flops
  rank.optimizer_step: optimizer_temporaries
