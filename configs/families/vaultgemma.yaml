base: gemma2
fields: {norms_per_layer: 2}
