base: llama
fields: {gated_mlp: false, activation: squared_relu}
defaults: {hidden_size: 2560, intermediate_size: 18432}
