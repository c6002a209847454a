base: cohere
read:
  qk_norm: null
  sliding_window: sliding_window
  sliding_layers: [layer_types, (layer + 1) % sliding_window_pattern]
defaults: {sliding_window: 4096, sliding_window_pattern: 4}
