base: clip_vision_model
fields: {activation: gelu, class_token: false, patch_bias: true}
read: {learned_positions: (image_size // patch_size) ** 2}
unmodelled: {vision_use_head: the vision tower's pooling head is not counted (adds memory)}
defaults: {patch_size: 16, vision_use_head: true}
