base: olmoe
fields: {norm: rms_fp32, post_norm: true}
unmodelled: {clip_qkv: null}
defaults:
  hidden_size: 4096
  intermediate_size: 11008
  num_hidden_layers: 32
  num_attention_heads: 32
  vocab_size: 100352
  num_experts: 7
  num_experts_per_tok: 5
