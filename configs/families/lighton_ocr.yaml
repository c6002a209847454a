base: mistral3
parts:
  text_config:
    family: qwen3
    if_absent:
      hidden_size: 1024
      intermediate_size: 3072
      num_hidden_layers: 28
      num_attention_heads: 16
      num_key_value_heads: 8
      vocab_size: 151936
read: {projector.activation: gelu, projector.mlp_bias: false}
ends:
  projector.output:
    - patch_merger: {normed: each_patch, inner: 0, outputs: vision_config.hidden_size}
    - patch_merger: {inputs: vision_config.hidden_size}
