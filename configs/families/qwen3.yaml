base: qwen2
fields: {qkv_bias: false, qk_norm: head}
read: {qkv_bias: attention_bias, proj_bias: attention_bias}
defaults: {head_dim: 128}
