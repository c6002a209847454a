base: arcee
fields: {norm: rms_plain, qk_norm: head}
read: {mlp_bias: null, logit_softcap: final_logit_softcapping}
ends: {embedding: [norm]}
defaults:
  hidden_size: 768
  intermediate_size: 8192
  num_hidden_layers: 12
  num_attention_heads: 6
  vocab_size: 50304
  final_logit_softcapping: 15
