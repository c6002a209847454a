base: llama
read: {norms_per_layer: 2 + 2 * use_post_norm}
defaults: {use_post_norm: true}
