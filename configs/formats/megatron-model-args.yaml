description: Megatron's flags under MODEL_ARGS, as in its functional tests
runtime: megatron
