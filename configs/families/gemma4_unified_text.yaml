base: gemma4_text
derived: {has_experts: 0, per_layer_width: 0}
defaults: {sliding_window: 1024, use_bidirectional_attention: vision}
