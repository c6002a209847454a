base: llama
fields: {norm: rms_fp32, qk_norm: head, rotary_joined: true}
read:
  mlp_bias: null
  rotary_fraction: partial_rotary_factor
  attention.output_gate: {word: fused}
  delta_net.key_heads: linear_num_key_heads
  delta_net.value_heads: linear_num_value_heads
  delta_net.key_size: linear_key_head_dim
  delta_net.value_size: linear_value_head_dim
  delta_net.conv: linear_conv_kernel_dim
  delta_net.input_matrices: {word: four}
layer:
  parts: [norm, {if: is_linear, then: delta_net, else: attention}, norm, ffn]
derived:
  is_linear:
    - {if: layer_types.count, then: {key: layer_types.item, is: linear_attention mamba conv}}
    - (layer + 1) % full_attention_interval > 0
aliases: {num_nextn_predict_layers: [mtp_num_hidden_layers]}
defaults:
  intermediate_size: 12288
  num_attention_heads: 16
  num_key_value_heads: 4
  vocab_size: 248320
  head_dim: 256
  partial_rotary_factor: 0.25
  full_attention_interval: 4
  linear_num_key_heads: 16
  linear_num_value_heads: 32
  linear_key_head_dim: 128
  linear_value_head_dim: 128
  linear_conv_kernel_dim: 4
