base: llama
fields: {norm: rms_fp32, qk_norm: full, attention.rotary: shared_fp32}
read:
  mlp_bias: null
  delta_net.key_heads: linear_num_key_heads
  delta_net.value_heads: [linear_num_value_heads, num_attention_heads]
  delta_net.key_size: linear_key_head_dim
  delta_net.value_size: [linear_value_head_dim, 2 * linear_key_head_dim]
  delta_net.conv: linear_conv_kernel_dim
  delta_net.input_matrices: {word: six}
layer:
  parts:
    - {if: is_linear, then: [norm, delta_net, norm, mlp], else: [attention, norm, mlp, norm]}
derived:
  linear_num_key_heads: num_attention_heads
  linear_key_head_dim: 3 * hidden_size // (4 * linear_num_key_heads)
  # Every fourth layer has full attention, or the last of fewer than four.
  is_linear:
    - {if: layer_types.count, then: {key: layer_types.item, is: linear_attention mamba conv}}
    - (layer + 1) % min(4, num_hidden_layers) > 0
defaults:
  hidden_size: 3840
  num_attention_heads: 30
  vocab_size: 100352
  linear_conv_kernel_dim: 4
