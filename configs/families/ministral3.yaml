base: mistral
defaults: {num_hidden_layers: 34, vocab_size: 131072, head_dim: 128, sliding_window: null}
