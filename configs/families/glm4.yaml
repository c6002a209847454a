base: glm
fields: {norms_per_layer: 4}
