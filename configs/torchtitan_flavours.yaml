# The names that a torchtitan file uses, as memest's fields. The sizes are those of torchtitan
# (github.com/pytorch/torchtitan, BSD-3-Clause) at 238fa9953e4a, and at 6a6f755d2d7f for llama2.
# A flavour goes over its model's fields, and those over `common`.
# FlexAttention and varlen attention hold no mask, so they are priced as flash.

common: {gated_mlp: true, experts: 1, top_k: 1, shared_experts: 0, dense_layers: 0, mtp_layers: 0, tie_embeddings: false}

models:
  llama2:  # the vocabulary is the tokenizer's
    fields: {model_type: llama}
    flavours:
      debugmodel: {layers: 8, hidden: 256, heads: 16, kv_heads: 16, ffn: 768}
      271M: {layers: 16, hidden: 1024, heads: 8, kv_heads: 8, ffn: 2816}
      1B: {layers: 18, hidden: 2048, heads: 16, kv_heads: 16, ffn: 5632}
      7B: {layers: 32, hidden: 4096, heads: 32, kv_heads: 32, ffn: 11008}
      13B: {layers: 40, hidden: 5120, heads: 40, kv_heads: 40, ffn: 13824}
      26B: {layers: 80, hidden: 5120, heads: 40, kv_heads: 40, ffn: 13824}
      70B: {layers: 80, hidden: 8192, heads: 64, kv_heads: 8, ffn: 28672}

  llama3:
    fields: {model_type: llama, vocab: 128256, kv_heads: 8}
    flavours:
      debugmodel: &llama3_debug {layers: 6, hidden: 256, heads: 16, kv_heads: 16, ffn: 768, vocab: 2048}
      debugmodel_flex_attn: {<<: *llama3_debug, attention: flash}
      debugmodel_varlen_attn: {<<: *llama3_debug, attention: flash}
      1B: {layers: 16, hidden: 2048, heads: 32, ffn: 8192, tie_embeddings: true}
      3B: {layers: 28, hidden: 3072, heads: 24, ffn: 8192, tie_embeddings: true}
      8B: &llama3_8b {layers: 32, hidden: 4096, heads: 32, ffn: 14336}
      8B_flex: {<<: *llama3_8b, attention: flash}
      8B_varlen: {<<: *llama3_8b, attention: flash}
      70B: {layers: 80, hidden: 8192, heads: 64, ffn: 28672}
      405B: {layers: 126, hidden: 16384, heads: 128, ffn: 53248}

  llama4:
    fields: {model_type: llama4, layers: 48, hidden: 5120, heads: 40, kv_heads: 8, vocab: 202048,
             ffn: 16384, moe_ffn: 8192, shared_experts: 1}
    flavours:
      debugmodel: &llama4_debug {layers: 6, hidden: 256, heads: 16, kv_heads: 16, vocab: 2048,
                                 ffn: 768, moe_ffn: 512, experts: 8, moe_layers: [0, 1]}
      debugmodel_irope: {<<: *llama4_debug, attention: flash}
      17bx16e: {experts: 16}
      17bx16e_irope: {experts: 16, attention: flash}
      17bx128e: {experts: 128, moe_layers: [0, 1]}
      17bx128e_irope: {experts: 128, moe_layers: [0, 1], attention: flash}

  qwen3:
    fields: {model_type: qwen3, qk_norm: head, kv_heads: 8, head_dim: 128, vocab: 151936}
    flavours:
      debugmodel: {layers: 8, hidden: 256, heads: 16, ffn: 3072, tie_embeddings: true, vocab: 2048}
      0.6B: {layers: 28, hidden: 1024, heads: 16, ffn: 3072, tie_embeddings: true}
      1.7B: {layers: 28, hidden: 2048, heads: 16, ffn: 6144, tie_embeddings: true}
      4B: {layers: 36, hidden: 2560, heads: 32, ffn: 9728, tie_embeddings: true}
      8B: {layers: 36, hidden: 4096, heads: 32, ffn: 12288}
      14B: {layers: 40, hidden: 5120, heads: 40, ffn: 17408}
      32B: {layers: 64, hidden: 5120, heads: 64, ffn: 25600}
      30B-A3B: &qwen3_moe {model_type: qwen3_moe, layers: 48, hidden: 2048, heads: 32, kv_heads: 4,
                           moe_ffn: 768, experts: 128, top_k: 8, normalize_top_k: true}
      235B-A22B: {<<: *qwen3_moe, layers: 94, hidden: 4096, heads: 64, moe_ffn: 1536}
      debugmodel_moe: {<<: *qwen3_moe, layers: 8, hidden: 256, heads: 16, kv_heads: 8, experts: 64, vocab: 2048}

  deepseek_v3:  # what differs from the bundled plugin's defaults must be stated
    fields: {model_type: deepseek_v3, vocab: 102400, q_lora_rank: 0, kv_lora_rank: 512,
             qk_nope_head_dim: 128, qk_rope_head_dim: 64, v_head_dim: 128, dense_layers: 1,
             shared_experts: 2, normalize_top_k: false, router_fp32: false, attention: flash}
    flavours:
      debugmodel_flex_attn: &deepseek_debug {layers: 6, hidden: 256, heads: 16, ffn: 1024, moe_ffn: 256,
                                             experts: 8, top_k: 3, vocab: 2048}
      debugmodel: {<<: *deepseek_debug, attention: sdpa}
      16B: {layers: 27, hidden: 2048, heads: 16, ffn: 10944, moe_ffn: 1408, experts: 64, top_k: 6}
      236B: {layers: 60, hidden: 5120, heads: 128, ffn: 12288, moe_ffn: 1536, experts: 160, top_k: 6,
             q_lora_rank: 1536}
      671B: {layers: 61, hidden: 7168, heads: 128, ffn: 18432, moe_ffn: 2048, experts: 256, top_k: 8,
             q_lora_rank: 1536, vocab: 129280, dense_layers: 3, shared_experts: 1, normalize_top_k: true}

  gpt_oss:
    fields: {model_type: gpt_oss, hidden: 2880, heads: 64, kv_heads: 8, head_dim: 64, vocab: 201088,
             moe_ffn: 2880, top_k: 4, normalize_top_k: true, router_bias: true, fused_expert_gate: true,
             qkv_bias: true, proj_bias: true, mlp_bias: true, attention: flash, attention_sinks: true,
             sliding_window: 128, sliding_layers: [1, 0]}
    flavours:
      debugmodel: {layers: 4, hidden: 256, experts: 8}
      20b: {layers: 24, experts: 32}
      120b: {layers: 36, experts: 128}

# PyTorch's schedules, the default first. One that loops has two chunks a stage, unless the file
# splits the model otherwise.
schedules:
  1F1B: {schedule: 1f1b}
  GPipe: {schedule: gpipe}
  Interleaved1F1B: {schedule: 1f1b, loops: true}
  LoopedBFS: {schedule: gpipe, loops: true}
  InterleavedZeroBubble: {schedule: zero_bubble, loops: true}
  ZBVZeroBubble: {schedule: zero_bubble_v, loops: true}
  DualPipeV: {schedule: dualpipe_v, loops: true}
