base: llama
fields: {gated_mlp: false, activation: xielu, qk_norm: head}
read: {mlp_bias: null}
defaults: {intermediate_size: 14336, vocab_size: 131072}
