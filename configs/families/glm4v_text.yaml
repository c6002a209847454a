base: glm4
read: {head_dim: null, qkv_bias: true}
ends: {embedding: [grid_positions]}
defaults: {partial_rotary_factor: 1}
