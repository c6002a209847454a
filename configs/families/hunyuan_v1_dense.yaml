base: llama
fields: {qk_norm: head}
read: {mlp_bias: null}
defaults: {vocab_size: 290943}
