base: llama
fields: {post_norm: true, qk_norm: head}
read:
  qkv_bias: null
  proj_bias: null
  mlp_bias: null
  sliding_window: sliding_window
  sliding_layers:
    - layer_types
    - if: {key: sliding_window_pattern, is: L*}
      then: {key: sliding_window_pattern.item, is: L}
      else: (layer + 1) % sliding_window_pattern
defaults:
  intermediate_size: 16384
  num_key_value_heads: 32
  vocab_size: 102400
  sliding_window: 4096
  sliding_window_pattern: 4
