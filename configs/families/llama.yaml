# The block that most families vary: gated MLP, RMSNorm, rotary positions, no biases.
fields:
  gated_mlp: true
  activation: silu
  norm: rms
  tie_embeddings: false
