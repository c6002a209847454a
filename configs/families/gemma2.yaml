base: gemma
fields: {norms_per_layer: 4}
read:
  activation: hidden_activation
  sliding_window: sliding_window
  sliding_layers: [layer_types, (layer + 1) % 2]
  attention_softcap: attn_logit_softcapping
  logit_softcap: final_logit_softcapping
defaults:
  hidden_size: 2304
  intermediate_size: 9216
  num_hidden_layers: 26
  num_attention_heads: 8
  num_key_value_heads: 4
  vocab_size: 256000
  sliding_window: 4096
  attn_logit_softcapping: 50
  final_logit_softcapping: 30
