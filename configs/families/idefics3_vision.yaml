base: vision_transformer
fields: {rotary_fraction: 0}
read: {learned_positions: patches}
defaults: {hidden_size: 1152, num_attention_heads: 16, patch_size: 32}
