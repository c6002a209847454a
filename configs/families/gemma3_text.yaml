base: gemma2
fields: {qk_norm: head}
read:
  sliding_layers: [layer_types, (layer + 1) % sliding_window_pattern]
  attention_softcap: null
  rotary_tables: window_kinds
defaults: {vocab_size: 262208, sliding_window_pattern: 6, final_logit_softcapping: null}
