description: A job file, which states memest's own fields
runtime: megatron
