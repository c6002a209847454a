# Mixtral 8x7B, with the sizes of "Mixtral of Experts" (Jiang et al., 2024), on 64 H100s.
memest: 1
name: mixtral-8x7b
model_type: mixtral

layers: 32
hidden: 4096
heads: 32
kv_heads: 8
ffn: 14336
vocab: 32000
experts: 8
top_k: 2

runtime: megatron
precision: mixed_bf16
seq: 4096
micro_batch: 1
global_batch: 256

device: H100
devices: 64
pp: 4
ep: 8
sharding: zero1
