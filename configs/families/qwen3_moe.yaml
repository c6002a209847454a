base: qwen3
