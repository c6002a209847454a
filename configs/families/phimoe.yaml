base: mistral
fields: {norm: layer}
read:
  qkv_bias: attention_bias
  proj_bias: attention_bias
  output_bias: lm_head_bias
  experts: num_local_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
unmodelled:
  router_jitter_noise: null  # only a threshold here
  input_jitter_noise: the noise that the router's input keeps (adds memory)
defaults:
  intermediate_size: 6400
  vocab_size: 32064
  sliding_window: null
  num_local_experts: 16
  num_experts_per_tok: 2
