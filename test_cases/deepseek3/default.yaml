# DeepSeek-V3, with the sizes and the parallel degrees of its technical report (DeepSeek-AI, 2024).
# The report trained in FP8 under DualPipe; this job is bf16 under 1F1B.
memest: 1
name: deepseek3

layers: 61
hidden: 7168
heads: 128
ffn: 18432
vocab: 129280
q_lora_rank: 1536
kv_lora_rank: 512
experts: 256
top_k: 8
moe_ffn: 2048
# The plugin supplies the rest: three dense layers, the shared expert, MTP and the head sizes.

runtime: megatron
precision: mixed_bf16
loss: in_place
seq: 4096
micro_batch: 1
global_batch: 15360
recompute: full

device: H800
devices: 2048
pp: 16
ep: 64
etp: 1
sharding: zero1
