base: vision_transformer
fields: {rotary_joined: true}  # sdpa runs image by image, and its outputs are joined in a copy
