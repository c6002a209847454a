base: qwen2_vl_text
