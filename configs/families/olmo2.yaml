base: llama
fields: {norm: rms_fp32, post_norm: true, qk_norm: full, attention.rotary: shared_fp32}
read: {mlp_bias: null}
defaults: {vocab_size: 50304}
