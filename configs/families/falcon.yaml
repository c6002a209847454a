base: transformer
fields: {gated_mlp: false, activation: gelu, norm: layer, fused_qkv: true}
read:
  kv_heads:
    if: new_decoder_architecture
    then: [num_kv_heads, num_attention_heads]
    else: {if: multi_query, then: 1, else: num_attention_heads}
  head_dim: null
  ffn: [ffn_hidden_size, 4 * hidden_size]
  activation: activation
  qkv_bias: bias
  proj_bias: bias
  mlp_bias: bias
  parallel_residual: parallel_attn
  norms_per_layer:
    if: parallel_attn
    then: [num_ln_in_parallel_attn, 1 + new_decoder_architecture]
    else: 2
  repeat_kv: new_decoder_architecture
  rotary_fraction: 1 - alibi
  hidden_dropout: hidden_dropout
  softmax_bytes: 2
aliases: {hidden_size: [n_embed]}
unmodelled:
  alibi: the dense bias that ALiBi adds to the scores (adds memory)
  1 - alibi: the dense mask that each of Falcon's layers keeps under sdpa (adds memory)
  multi_query * (1 - new_decoder_architecture): >-
    with one key head sdpa may run unfused and keep the scores; attention=eager prices those
defaults:
  hidden_size: 4544
  num_hidden_layers: 32
  num_attention_heads: 71
  vocab_size: 65024
  new_decoder_architecture: false
  multi_query: true
  parallel_attn: true
  tie_word_embeddings: true
