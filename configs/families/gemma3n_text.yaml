base: gemma3_text
fields: {attention.value_norm: rms_plain}
read:
  ffn: intermediate_size.item
  residual_streams: altup_num_inputs
  altup.scaled: altup_correct_scale
  laurel.rank: laurel_rank
  per_layer_table.rows: vocab_size_per_layer_input
  per_layer_table.width: hidden_size_per_layer_input
  per_layer_input.width: hidden_size_per_layer_input
layer:
  parts:
    - {if: lends, then: {relent_keys: {norms: 2}}}
    - norm_squares: {rows: 8 + num_attention_heads + 2 * (1 - borrows) * num_key_value_heads}
    - [{altup: {step: predict}}, norm, laurel]
    - attention: {borrows_keys: borrows, lends_keys: lends}
    - [norm, norm]
    - {if: is_sparse, then: sparse_gate}
    - [mlp, norm, {altup: {step: correct}}, per_layer_input, norm, {altup: {step: update}}]
  ffn: intermediate_size.item
ends:
  embedding: [per_layer_table, {altup_streams: {step: spread}}]
  output: [{altup_streams: {step: merge}}]
derived:
  own_layers: num_hidden_layers - num_kv_shared_layers
  borrows: (layer >= own_layers) * (own_layers > 0)
  # The last layer of each type with keys of its own. By default those are neighbours.
  lends:
    - (layer < own_layers) * (layer_types.next >= own_layers)
    - (layer < own_layers) * (layer >= own_layers - window_kinds)
  is_sparse: [activation_sparsity_pattern.item > 0, (layer < 10) * (num_hidden_layers > 10)]
defaults:
  hidden_size: 2048
  intermediate_size: 16384
  num_hidden_layers: 35
  num_key_value_heads: 2
  vocab_size: 262400
  sliding_window: 512
  sliding_window_pattern: 5
  final_logit_softcapping: 30
  vocab_size_per_layer_input: 262144
  hidden_size_per_layer_input: 256
  altup_num_inputs: 4
  altup_correct_scale: true
  num_kv_shared_layers: 15
  laurel_rank: 64
