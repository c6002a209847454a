base: llama
fields: {qk_norm: head}
