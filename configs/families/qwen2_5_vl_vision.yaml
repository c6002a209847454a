base: qwen2_vl_vision
fields: {gated_mlp: true, activation: silu, norm: rms}
read: {hidden: hidden_size, ffn: intermediate_size}
defaults: {intermediate_size: 3420, out_hidden_size: 3584}
