base: mamba2_hybrid
fields: {rotary_joined: true}
read:
  rotary_fraction: [rope_parameters.partial_rotary_factor, 0.5]
layer:
  parts: [norm, {if: attn_layer_indices, then: attention, else: mamba2}, norm, mlp]
unmodelled:
  z_loss_coefficient: the logits that the z-loss keeps (adds memory)
defaults: {intermediate_size: 14336, num_key_value_heads: 8, vocab_size: 128000}
