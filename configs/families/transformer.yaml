# The keys of config.json that most stacks of layers share.
base: common
config_json: false
read:
  layers: num_hidden_layers
  hidden: hidden_size
  heads: num_attention_heads
  kv_heads: [num_key_value_heads, num_attention_heads]
  head_dim: head_dim
  ffn: intermediate_size
  vocab: vocab_size
  tie_embeddings: tie_word_embeddings
  activation: hidden_act
  attention_dropout: attention_dropout
  recompute: {if: gradient_checkpointing, then: full}
