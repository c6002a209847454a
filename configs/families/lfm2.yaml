base: llama
fields: {qk_norm: head}
read:
  qkv_bias: null
  proj_bias: null
  mlp_bias: null
  activation: null
  attention_dropout: null
  ffn: {if: block_auto_adjust_ff_dim, then: [rounded_ffn, 2 * intermediate_size // 3], else: intermediate_size}
  short_conv.conv: conv_L_cache
  short_conv.bias: conv_bias
layer:
  parts: [norm, {if: attends, then: attention, else: short_conv}, norm, ffn]
derived:
  scaled_ffn: block_ffn_dim_multiplier * (2 * intermediate_size // 3) // 1
  rounded_ffn: (scaled_ffn + block_multiple_of - 1) // block_multiple_of * block_multiple_of
  attends: {if: layer_types.stated, then: {key: layer_types.item, is: full_attention}, else: [full_attn_idxs, true]}
aliases:
  intermediate_size: [block_ff_dim]
  tie_word_embeddings: [tie_embedding]
defaults:
  hidden_size: 2560
  intermediate_size: 12288
  num_key_value_heads: 8
  vocab_size: 65536
  tie_word_embeddings: true
  block_auto_adjust_ff_dim: true
  block_ffn_dim_multiplier: 1
  block_multiple_of: 256
