memest_part: 1
description: What sdpa keeps where a mask lets the tokens of an image see each other
properties:
  built: {one_of: never always with_images, help: "In every layer, or in the sliding layers of a batch with images"}
  window: {default: 0, help: The window of the attention that follows it; 0 for none}
  borrowed: {default: false, help: That attention takes an earlier layer's keys and values}
let:
  # A window that the sequence reaches has its mask already.
  is_new: attention.sdpa * (built.always * (window == 0) + (built.always + built.with_images * (images > 0)) * (seq < window))
  repeats: (kv_heads > 1) * (kv_heads < heads)
operations:
  - kernel: mask
    saved:
      attention mask: has_autograd * is_new * tokens * seq * compute_bytes
      repeats of the keys and values: >-
        has_autograd * is_new * repeats * (1 - repeat_kv)
        * 2 * tokens * (heads - (1 - borrowed) * kv_heads) / tp * head_dim * compute_bytes
