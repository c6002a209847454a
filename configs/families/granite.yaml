base: llama
