base: olmo2
read:
  sliding_window: sliding_window
  sliding_layers: [layer_types, (layer + 1) % 4]
  rotary_tables: window_kinds
defaults: {sliding_window: 4096}
