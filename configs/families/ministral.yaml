base: mistral
read: {sliding_layers: layer_types}
