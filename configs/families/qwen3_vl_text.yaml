base: qwen3
read: {sliding_window: null, sliding_layers: null}
ends: {embedding: [grid_positions]}
