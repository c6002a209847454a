base: internvl_vision
defaults: {attention_bias: true}
