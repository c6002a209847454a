description: MindFormers' YAML with distribute_parallel_config
readable: false
