base: common
fields: {norm: rms, rotary_fraction: 0}
read:
  attention: null
  layers: num_hidden_layers
  hidden: hidden_size
  vocab: vocab_size
  tie_embeddings: tie_word_embeddings
  stream_bytes: {if: residual_in_fp32, then: 4}
  recompute: {if: gradient_checkpointing, then: full}
  mamba1.width: [intermediate_size, expand * hidden_size]
  mamba1.state: state_size
  mamba1.conv: conv_kernel
  mamba1.rank: {if: {key: time_step_rank, is_not: auto}, then: time_step_rank}
  mamba1.conv_bias: use_conv_bias
  mamba1.bias: use_bias
layer:
  parts: [norm, mamba1]
unmodelled:
  use_mambapy: where mambapy stands in for the fused kernels, its parallel scan is not priced
defaults:
  hidden_size: 768
  num_hidden_layers: 32
  vocab_size: 50280
  tie_word_embeddings: true
  residual_in_fp32: true
  expand: 2
