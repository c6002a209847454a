base: vision_transformer
fields: {activation: quick_gelu, class_token: true, patch_bias: false, rotary_fraction: 0}
read: {learned_positions: patches + 1}
defaults: {patch_size: 32}
