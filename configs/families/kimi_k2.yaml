base: deepseek_v3
