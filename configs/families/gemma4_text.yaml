base: gemma3_text
fields: {attention.value_norm: rms_plain}
read:
  sliding_layers: is_sliding
  # The full layers' table counts as several of the narrower ones: two, as published, if sizes go by layer.
  rotary_tables: 1 + (window_kinds - 1) * (widest_head // head_dim)
  experts: {if: has_experts, then: num_experts}
  top_k: {if: has_experts, then: top_k_experts}
  moe_ffn: {if: has_experts, then: moe_intermediate_size}
  normalize_top_k: {if: has_experts, then: true}
  routing_weight_bytes: {if: has_experts, then: 4}
  per_layer_table.rows: {if: per_layer_width, then: vocab_size_per_layer_input}
  per_layer_table.width: {if: per_layer_width, then: per_layer_width}
  per_layer_input.width: {if: per_layer_width, then: per_layer_width}
layer:
  parts:
    - norm
    - {if: lends, then: relent_keys}
    - norm_squares: {rows: stream_norms + num_attention_heads + 2 * (1 - borrows) * layer_kv_heads}
    - if: {key: use_bidirectional_attention, is: vision}
      then: {image_mask: {window: is_sliding * sliding_window, borrowed: borrows}}
    - attention:
        borrows_keys: borrows
        lends_keys: lends
        values_are_keys: attention_k_eq_v * (1 - is_sliding)
    - [norm, norm, mlp]
    - {if: has_experts, then: [norm, scaled_router, norm, experts, norm]}
    - norm
    - {if: per_layer_width, then: [per_layer_input, norm]}
  head_dim: own_head_dim
  kv_heads: own_kv_heads
  repeat_kv: {if: own_head_dim > 256, then: true}  # too wide for sdpa's grouped heads
  ffn: {if: use_double_wide_mlp * borrows * (own_layers > 0), then: 2 * intermediate_size}
ends:
  embedding: [{if: per_layer_width, then: per_layer_table}]
derived:
  has_experts: enable_moe_block
  per_layer_width: hidden_size_per_layer_input
  listed_as_sliding: [layer_types, (layer + 1) % 6 > 0]
  is_sliding: listed_as_sliding * (layer < num_hidden_layers - 1)
  own_head_dim:
    if: per_layer_config.stated
    then: per_layer_config.item.head_dim
    else: {if: 1 - is_sliding, then: global_head_dim}
  own_kv_heads:
    if: per_layer_config.stated
    then: per_layer_config.item.num_key_value_heads
    else: {if: attention_k_eq_v * (1 - is_sliding), then: num_global_key_value_heads}
  layer_kv_heads: [own_kv_heads, num_key_value_heads]
  stream_norms: 4 + 4 * has_experts + (per_layer_width > 0)
  widest_head: {if: per_layer_config.stated, then: 2 * head_dim, else: global_head_dim}
  own_layers: num_hidden_layers - num_kv_shared_layers
  borrows: layer >= own_layers
  # The last layer of each type with keys of its own. By default those are neighbours.
  lends:
    - (layer < own_layers) * (layer_types.next >= own_layers)
    - (layer < own_layers) * (layer >= own_layers - window_kinds)
aliases: {moe_intermediate_size: [expert_intermediate_size]}
unmodelled:
  - {key: use_bidirectional_attention, if: {key: use_bidirectional_attention, is: all}, note: attention is priced as causal}
defaults:
  num_hidden_layers: 30
  vocab_size: 262144
  sliding_window: 512
  global_head_dim: 512
  vocab_size_per_layer_input: 262144
  hidden_size_per_layer_input: 256
  attention_k_eq_v: false
  num_kv_shared_layers: 0
  enable_moe_block: false
  use_double_wide_mlp: false
