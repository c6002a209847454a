base: llama
fields: {qkv_bias: true, fused_qkv: true, fused_gate: true}
config_json: false
