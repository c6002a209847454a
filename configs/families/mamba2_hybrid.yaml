# Llama's block, with the keys that several hybrids use for their Mamba-2 mixers.
base: llama
config_json: false
read:
  mamba2.heads: mamba_n_heads
  mamba2.head_size: mamba_width // mamba_n_heads
  mamba2.state: mamba_d_state
  mamba2.groups: mamba_n_groups
  mamba2.conv: mamba_d_conv
  mamba2.chunk: mamba_chunk_size
  mamba2.conv_bias: mamba_conv_bias
  mamba2.bias: mamba_proj_bias
derived:
  mamba_width: mamba_expand * hidden_size
defaults:
  mamba_expand: 2
  mamba_n_heads: 128
  mamba_d_state: 256
  mamba_n_groups: 1
  mamba_chunk_size: 256
