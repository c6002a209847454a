# What every runtime starts from.

# Dropless routing is never even. In Megatron-LM's functional tests, peaks lie 2 to 3% above an even
# estimate, and drift up during a run by 11% at worst.
expert_imbalance: [0.0, 0.03, 0.11]

# What PyTorch's caching allocator holds beyond the peak: low, likely and high multiples of each cause.
# The low figures are what it cannot give back when it runs short. docs/accuracy.md says which runs
# each was fitted to, and which check it.
pool_slack:
  # Segments are rounded up, and the rest of a split block is often too small to use.
  peak: [0.01, 0.04, 0.07]
  # So much more of the peak where dropless experts get other rows in each pass. With DeepEP, Moore
  # Threads' B200 runs reserve 13 to 26% over the peak in all.
  uneven_rows: [0, 0.08, 0.1]
  # Smaller tensors take over the block of the largest one, whose next copy needs a new segment.
  largest_tensor: [0.3, 0.6, 1.3]
  # Sharded weights are gathered, and gradients reduced, on streams that each have a pool of their own.
  state_buffers: [0, 1, 1.3]
  # A block is not reused until the collective that holds it has ended, and the host runs layers ahead.
  # These are shares of what one forward pass of the stage sends.
  cp: [0, 0.3, 0.6]
  ep: [0, 1, 1.5]
  # With expandable segments all those causes come to at most this share of the peak. Ten of
  # Megatron-Bridge's model cards show 2 to 21%, and 5% at the median. The high figure is below the
  # worst card, since this allocator unmaps every free page before it fails.
  expandable: [0.01, 0.05, 0.08]

defaults:
  image_tokens: 1024

# Gradients are scattered a block at a time. A size says that they are all-reduced whole, in buckets.
all_reduce_bucket: 0
# What the framework has, and so what a search may vary.
degrees: [tp, pp, cp, ep]
most_chunks: 8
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
