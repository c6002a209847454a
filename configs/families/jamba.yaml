base: llama
fields: {rotary_fraction: 0, mamba1.inner_norm: rms}
read:
  qkv_bias: null
  proj_bias: null
  mlp_bias: null
  experts: num_experts
  top_k: {if: num_experts > 1, then: num_experts_per_tok}
  moe_ffn: intermediate_size
  moe_layers: {if: num_experts > 1, then: layer % expert_layer_period == expert_layer_offset}
  mamba1.width: mamba_expand * hidden_size
  mamba1.state: mamba_d_state
  mamba1.conv: mamba_d_conv
  mamba1.rank: {if: {key: mamba_dt_rank, is_not: auto}, then: mamba_dt_rank}
  mamba1.conv_bias: mamba_conv_bias
  mamba1.bias: mamba_proj_bias
layer:
  parts:
    - norm
    - {if: layer % attn_layer_period == attn_layer_offset, then: attention, else: mamba1}
    - [norm, ffn]
aliases: {num_experts: [num_local_experts]}
unmodelled:
  use_mambapy: where mambapy stands in for the fused kernels, its parallel scan is not priced
defaults:
  intermediate_size: 14336
  num_key_value_heads: 8
  vocab_size: 65536
  num_experts: 16
  num_experts_per_tok: 2
  expert_layer_period: 2
  expert_layer_offset: 1
  attn_layer_period: 8
  attn_layer_offset: 4
  mamba_expand: 2
