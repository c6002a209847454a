# Mamba and attention work side by side, each on its own scaled copy of the norm's output.
base: mamba2_hybrid
read:
  mamba2.inner_norm: mamba_rms_norm
  mamba2.out_bias: projectors_bias
layer:
  parts: [norm, mamba2, attention, norm, mlp]
derived:
  mamba_width: [mamba_d_ssm, mamba_expand * hidden_size]
defaults:
  intermediate_size: 14336
  num_key_value_heads: 8
  vocab_size: 128000
  mamba_d_ssm: 1024
  mamba_rms_norm: false
  projectors_bias: false
