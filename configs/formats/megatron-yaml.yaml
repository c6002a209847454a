description: Megatron's YAML with language_model
readable: false
