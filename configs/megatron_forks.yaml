# More flags of Megatron's forks, merged over megatron_flags.yaml, which explains the keys.

irrelevant:
  mindspeed_extras: >-
    coc-fused-kernel compress-rope-theta enable-mla-scale-kv-lora enable-mla-scale-q-lora gelu-tanh
    long-mscale short-mscale longrope-freqs-type max-batch-size original-seq-len sliding-window-size
    swiglu-limit workers add-output-layer-bias
  # These only adjust an unmodelled feature, whose own flag is reported.
  mindspeed_tuning: hc-mult use-fused-mhc use-triton-mhc o-groups mtp-spec
  apertus: ademamix-* goldfish-* qknorm-impl

unmodelled:
  # MindSpeed
  ai-framework: MindSpore's own kernels and pool; PyTorch's are priced
  enable-mhc: the extra residual streams (adds memory)
  n-hash-layers: the token-to-expert tables of hash routing (adds memory)
  num-zero-experts: experts without weights; every row is priced as routed to a real one (saves memory)
  o-lora-rank: the low-rank output projection of attention; a full one is priced
  o2-gradient o2-optimizer: this state in 16 bits; it is priced in fp32 (saves memory)
  # Apertus
  xielu: the intermediates of this activation; it is priced as a fused GELU (adds memory)

idle_values: {ai-framework: pytorch}

# For a program, each flag whose number means what another flag's does.
other_meanings:
  pretrain_deepseek.py:  # Pai's megatron_patch/model/deepseek_v2/transformer_layer.py
    moe-layer-freq:
      flag: first-k-dense-replace
      note: a number after --moe-layer-freq counts the leading dense layers, as in Pai's DeepSeek-V2
