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
  mamba2.heads: expand * hidden_size // head_dim
  mamba2.head_size: head_dim
  mamba2.state: state_size
  mamba2.groups: n_groups
  mamba2.conv: conv_kernel
  mamba2.chunk: chunk_size
  mamba2.conv_bias: use_conv_bias
  mamba2.bias: use_bias
layer:
  parts: [norm, mamba2]
defaults:
  hidden_size: 4096
  num_hidden_layers: 64
  vocab_size: 32768
  tie_word_embeddings: false
  residual_in_fp32: true
  expand: 2
  head_dim: 64
  chunk_size: 256
