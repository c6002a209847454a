# What holds for every config.json.
config_json: false
aliases:
  partial_rotary_factor: [rope_parameters.partial_rotary_factor, rope_scaling.partial_rotary_factor]
  num_nextn_predict_layers: [num_mtp_layers]
read:
  attention: [attn_implementation, _attn_implementation]
derived:
  # The formats that PEFT trains adapters on. transformers widens the others, or cannot train them.
  stored_as:
    key: quantization_config.quant_method
    cases:
      bitsandbytes: {if: quantization_config.load_in_4bit, then: {word: nf4}, else: {word: int8}}
      gptq awq: {key: quantization_config.bits, default: 4, cases: {4: int4, 8: int8}, else: []}
    else: []
  is_stored_narrow: {key: stored_as, is: nf4 int4 int8}
  keeps_some_wide:
    - {if: quantization_config.modules_to_not_convert, then: true}
    - {if: quantization_config.dynamic, then: true}
    - {if: quantization_config.llm_int8_skip_modules, then: {key: quantization_config.llm_int8_skip_modules, is_not: lm_head}, else: false}
follow:
  quantize: {if: is_stored_narrow, then: {if: field.lora_rank, then: stored_as}}
  quantized_bytes:
    if: {if: {key: stored_as, is: nf4}, then: {if: quantization_config.bnb_4bit_use_double_quant, else: true}}
    then: {if: field.quantize.nf4, then: 0.5625}
choices:
  attention: {flash_attention_2: flash, flash_attention_3: flash}
  activation:
    swish: silu
    gelu_pytorch_tanh: gelu
    gelu_accurate: gelu_new
    gelu_python_tanh: gelu_new
    relu2: squared_relu
unmodelled:
  quantization_config.stated > is_stored_narrow: "quantization_config: the weights are priced unquantized; the field `quantize` prices 4 or 8 bits (saves memory)"
  is_stored_narrow * keeps_some_wide: "quantization_config: the modules that it excludes are priced as quantised, if they are in a layer (adds memory)"
  is_stored_narrow * (field.experts > 1): "quantization_config: the routed experts are priced in 16 bits; if they stay packed, set quantize_experts (saves memory)"
  output_router_logits: what the auxiliary loss keeps (adds memory)
  router_jitter_noise: the noise that the router's input keeps (adds memory)
  add_cross_attention: cross-attention is not counted (adds memory)
assumptions:
  num_nextn_predict_layers: transformers builds no MTP layers; set mtp_layers to count them
  is_stored_narrow > 0: the model is stored quantised, and is priced so under LoRA; full training needs its 16-bit original
