# What each optimizer keeps beside the master weights, and what its step takes.

adamw:
  aliases: [adam, adamw_fused, adamw_torch_fused]
  counts_steps: true
  state:
    Adam moments: {bytes: 2 * moment_bytes}

adamw_foreach:
  base: adamw
  aliases: [adamw_torch]
  step:
    square roots of the second moments: {bytes: moment_bytes}

amsgrad:
  base: adamw_foreach
  aliases: []
  state:
    the largest second moments so far: {bytes: moment_bytes}

sgd_no_momentum:
  state: {}

sgd:
  state:
    momentum: {bytes: moment_bytes}

# Muon works on one whole matrix at a time, and deals whole matrices to the ranks.
muon:
  state:
    momentum: {of: matrices, bytes: moment_bytes}
    Adam moments: {of: others, bytes: 2 * moment_bytes}
    "Muon: the busiest rank's extra matrix":
      {of: largest_matrix, bytes: (dense_shard > 1) * (master_bytes + moment_bytes)}
  step:
    "Newton-Schulz: the normalised matrix, the result and two scaled copies":
      {of: largest_matrix, bytes: 4 * 4 * tp}

# bitsandbytes has an fp32 scale for each 256 of its 8-bit moments.
adamw_8bit:
  aliases: [adam_8bit, adamw_bnb_8bit]
  state:
    Adam moments: {bytes: 2}
    scales of the moments: {bytes: 2 * 4 / 256, paged: false}

# torchao has an fp32 scale for each 128 of its 4-bit moments.
adamw_4bit:
  state:
    Adam moments: {bytes: 2 * (0.5 + 4 / 128)}

# Its step makes two fp32 tensors, and in transformers also widens a 16-bit weight and its gradient.
adafactor:
  state:
    Adafactor's factored moments: {elements: rows + columns, bytes: 4}
  step:
    Adafactor's update of the largest tensor: {of: largest, bytes: 4 * (2 + 2 * (gradient_bytes < 4))}
