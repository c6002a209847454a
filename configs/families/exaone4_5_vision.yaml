base: qwen2_5_vl_vision
read: {kv_heads: num_key_value_heads}
defaults: {num_key_value_heads: 8}
