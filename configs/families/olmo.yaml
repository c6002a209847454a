base: llama
fields: {norm: layer_plain}
read: {mlp_bias: null, norm_bytes: 4}
unmodelled: {clip_qkv: what the clamp keeps (adds memory)}
defaults: {vocab_size: 50304}
