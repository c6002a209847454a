# Llama 3 70B, with the sizes of "The Llama 3 Herd of Models" (Meta, 2024), on a mid-sized cluster.
memest: 1
name: llama3-70b

layers: 80
hidden: 8192
heads: 64
kv_heads: 8
ffn: 28672
vocab: 128256

runtime: megatron
precision: mixed_bf16
loss: in_place
seq: 8192
micro_batch: 1
global_batch: 512

device: H100
devices: 256
tp: 8
pp: 4
sequence_parallel: true
sharding: zero1
