base: glm4_moe
read: {qk_norm: null}
ends: {embedding: [grid_positions]}
defaults: {vocab_size: 151424, attention_bias: true}
