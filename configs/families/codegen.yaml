base: gptj
fields: {fused_qkv: true}
