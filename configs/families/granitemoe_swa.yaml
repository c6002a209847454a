base: granitemoe
fields: {attention_sinks: true, fused_gate: true}
read:
  attention: eager  # sdpa has no sinks
  sliding_window: sliding_window
  sliding_layers: [layer_types, layer % 4]
  shared_experts: shared_intermediate_size / intermediate_size
layer: {parts: [norm, {eager_copies: {masked_scores: true, scaled_output: true}}, attention, norm, ffn]}
assumptions:
  1: transformers has no sdpa for this model, so attention is eager unless it is set
defaults: {sliding_window: 128}
