base: gemma3
read: {tie_embeddings: [tie_word_embeddings, text_config.tie_word_embeddings]}
defaults: {tie_word_embeddings: null}
