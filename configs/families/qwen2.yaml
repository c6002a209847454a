base: llama
fields: {qkv_bias: true}
