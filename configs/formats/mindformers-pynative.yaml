description: MindFormers' YAML for PyNative mode
readable: false
