base: llava_next
read:
  tie_embeddings: {if: text_config.tie_word_embeddings, then: true, else: tie_word_embeddings}
unmodelled:
  - key: spatial_pool_mode
    if: {key: spatial_pool_mode, is: conv}
    note: the convolution that pools frames is not counted (adds memory)
