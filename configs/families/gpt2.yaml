fields:
  gated_mlp: false
  activation: gelu_new
  norm: layer
  tie_embeddings: true
  learned_positions: 1024
  qkv_bias: true
  proj_bias: true
  mlp_bias: true
  fused_qkv: true
