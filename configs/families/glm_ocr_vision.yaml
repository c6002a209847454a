base: qwen2_5_vl_vision
fields: {final_norm: true, patch_bias: true, qk_norm: head}
read: {qkv_bias: attention_bias, proj_bias: attention_bias, mlp_bias: attention_bias}
defaults: {depth: 24, hidden_size: 1024, intermediate_size: 4096, out_hidden_size: 1536, attention_bias: true}
