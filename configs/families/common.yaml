# What holds for every config.json.
config_json: false
aliases:
  partial_rotary_factor: [rope_parameters.partial_rotary_factor, rope_scaling.partial_rotary_factor]
  num_nextn_predict_layers: [num_mtp_layers]
read:
  attention: [attn_implementation, _attn_implementation]
choices:
  attention: {flash_attention_2: flash, flash_attention_3: flash}
  activation:
    swish: silu
    gelu_pytorch_tanh: gelu
    gelu_accurate: gelu_new
    gelu_python_tanh: gelu_new
    relu2: squared_relu
unmodelled:
  quantization_config: the weights are priced unquantized; the field `quantize` prices 4 or 8 bits (saves memory)
  output_router_logits: what the auxiliary loss keeps (adds memory)
  router_jitter_noise: the noise that the router's input keeps (adds memory)
  add_cross_attention: cross-attention is not counted (adds memory)
assumptions:
  num_nextn_predict_layers: transformers builds no MTP layers; set mtp_layers to count them
