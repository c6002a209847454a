# A job file: a small Llama-like model, stated in memest's own fields.
memest: 1
name: my-1b
layers: 16
hidden: 2048
heads: 16
ffn: 5632
vocab: 32000
seq: 4096
device: H100
