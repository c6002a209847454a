base: llama
fields: {activation: squared_relu}
read:
  mlp_bias: null
  rotary_joined: true  # as there, the output projection does not read what sdpa keeps
# The second and the last norm lie inside the parts, before their last matrices.
layer: {parts: [norm, attention, norm, norm, mlp, {norm: {width: intermediate_size}}]}
defaults:
  hidden_size: 2560
  intermediate_size: 6912
  num_hidden_layers: 30
  num_attention_heads: 20
  num_key_value_heads: 5
  vocab_size: 128256
