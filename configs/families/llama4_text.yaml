base: llama
read:
  mlp_bias: null
  ffn: intermediate_size_mlp
  qk_norm: {if: use_qk_norm, then: head}
  attention.qk_norm_type: rms_plain
  sliding_window: attention_chunk_size  # a chunk needs the same mask as a window
  sliding_layers:
    if: layer_types.stated
    then: {key: layer_types.item, is: chunked_attention}
    else: is_rotated
  experts: num_local_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
  shared_experts: 1
  experts.takes_all_rows: true
  moe_layers: [moe_layers, (layer + 1) % interleave_moe_layer_step == 0]
layer:
  qk_norm: {if: is_rotated == 0, then: none}
derived:
  is_rotated: [no_rope_layers.item, (layer + 1) % no_rope_layer_interval > 0]
defaults:
  hidden_size: 5120
  intermediate_size: 8192
  intermediate_size_mlp: 16384
  num_hidden_layers: 48
  num_attention_heads: 40
  num_key_value_heads: 8
  vocab_size: 202048
  head_dim: 128
  use_qk_norm: true
  attention_chunk_size: 8192
  no_rope_layer_interval: 4
  num_local_experts: 16
  num_experts_per_tok: 1
  interleave_moe_layer_step: 1
