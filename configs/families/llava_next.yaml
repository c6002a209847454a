base: llava
read: {tie_embeddings: tie_word_embeddings}
ends:
  projector.output:
    - patch_merger
    - weights: {count: text_config.hidden_size}  # the token that ends a row of patches
assumptions:
  1: an image is cut into tiles; count each tile, and the overview, in `images`
