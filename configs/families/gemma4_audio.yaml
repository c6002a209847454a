# A conformer, for its weights alone.
base: transformer
fields: {role: encoder, images: 0, gated_mlp: false, norm: rms_fp32, final_norm: false}
read:
  vocab: null
  kv_heads: null
  ffn: 4 * hidden_size
  patch_inputs: first_channels // 4 * second_channels
layer:
  parts:
    - [norm, mlp, norm]
    - [norm, attention, linear, {weights: {count: hidden_size // num_attention_heads}}, norm]
    - [norm, {linear: {outputs: 2 * hidden_size}}, {weights: {count: conv_kernel_size * hidden_size}}, norm, linear]
    - [norm, mlp, norm, norm]
ends:
  # Two convolutions of 3 x 3, each with a norm.
  embedding: [{weights: {count: (9 + 1) * first_channels + (9 * first_channels + 1) * second_channels}}]
  output: [{linear: {outputs: output_proj_dims, bias: true}}]
derived:
  first_channels: [subsampling_conv_channels.0, 128]
  second_channels: [subsampling_conv_channels.1, 32]
defaults:
  hidden_size: 1024
  num_hidden_layers: 12
  num_attention_heads: 8
  conv_kernel_size: 5
  output_proj_dims: 1536
