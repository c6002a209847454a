// Hugging Face's nanotron: its config file and its runtime.

#include "nanotron.hpp"

namespace {

constexpr const char* kFormat = R"(
description: nanotron's training YAML
marks: {any: [parallelism tokens.sequence_length], beats: mindformers}
runtime: nanotron
harmless: >-
  general checkpoints data_stages data logging metrics_logging profiler lighteval s3_upload tokenizer
  kill_switch_path
sections:
  model:
    at: model
    read:
      vocab_multiple: {key: make_vocab_size_divisible_by, default: 1}
      precision:
        key: dtype
        default: bfloat16
        cases:
          float32: fp32
          bfloat16: {if: top.optimizer.accumulate_grad_in_fp32, then: mixed_bf16, else: bf16}
          float16: {if: top.optimizer.accumulate_grad_in_fp32, then: mixed_bf16, else: bf16}
    harmless: ddp_bucket_cap_mb init_method
  sizes:
    at: model.model_config
    defaults: {num_attention_heads: 32, _fused_rms_norm: true}
    read:
      model_type: {if: is_qwen2_config, then: {word: qwen2}, else: {word: llama}}
      layers: {key: num_hidden_layers, default: 32}
      hidden: {key: hidden_size, default: 4096}
      heads: num_attention_heads
      kv_heads: [num_key_value_heads, num_attention_heads]
      ffn: {key: intermediate_size, default: 11008}
      vocab: {key: vocab_size, default: 32000}
      tie_embeddings: {key: tie_word_embeddings, default: false}
      gated_mlp: true
      qkv_bias: attention_bias
      sliding_window: sliding_window_size
      z_loss: z_loss_enabled
    refused:
      is_mamba_config, is_starcoder2_config, is_bitnet_config, is_llamoe_config: >-
        memest prices only nanotron's Llama and Qwen2 models; describe this one in a job file
    unmodelled:
      - key: _fused_rms_norm
        if: _fused_rms_norm == 0
        note: the fp32 tensors that a plain norm keeps (adds memory)
      - moe_num_experts > 1: these experts; the model is priced as dense (adds memory)
    harmless: >-
      is_llama_config *_token_id hidden_act initializer_range max_position_embeddings pretraining_tp
      rms_norm_eps rope_* use_cache _attn_implementation flex_attention_mask z_loss_coefficient
      no_rope_layer _fused_rotary_emb _use_qkv_packed _use_doc_masking log_attn_probs
      ring_attn_heads_k_stride interleaved_rotary _is_using_mup
  experts:
    if: model.model_config.moe_config
    at: model.model_config.moe_config
    defaults: {moe_intermediate_size: 1408, shared_expert_intermediate_size: 5632}
    read:
      experts: {key: num_experts, default: 8}
      top_k: {key: top_k, default: 2}
      moe_ffn: moe_intermediate_size
      shared_experts: {if: enable_shared_expert, then: shared_expert_intermediate_size / moe_intermediate_size}
      shared_expert_gate: enable_shared_expert
      moe_layers: {if: {key: layers.item, is_not: "-1"}, then: layers}
    harmless: router_aux_loss_coef token_dispatcher_type
  parallelism:
    at: parallelism
    read:
      dp: dp
      tp: tp
      pp: pp
      cp: context_parallel_size
      ep: expert_parallel_size
      schedule: {key: pp_engine, default: afab, cases: {afab: gpipe, 1f1b: 1f1b}}
      sequence_parallel: {key: tp_mode, default: all_reduce, cases: {all_reduce: false, reduce_scatter: true}}
      async_tp: tp_linear_async_communication
      regather_inputs: tp_recompute_allgather
      recompute: {if: recompute_layer, then: full, else: none}
    unmodelled: {moe_layer_recompute: the experts' tensors are priced as kept (saves memory)}
  tokens:
    at: tokens
    read:
      seq: sequence_length
      micro_batch: micro_batch_size
      micro_batches: batch_accumulation_per_replica
    harmless: train_steps val_check_interval limit_val_batches limit_test_batches
  optimizer:
    at: optimizer
    read:
      sharding: {key: zero_stage, default: "0", cases: {0: none, 1: zero1}}
      optimizer:
        key: optimizer_factory.name
        default: adamw
        cases:
          sgd: sgd_no_momentum
          adamw:
            if: {key: [optimizer_factory.torch_adam_is_fused, torch_adam_is_fused], is: "false"}
            then: {word: adamw_foreach}
            else: {word: adamw}
    harmless:
      .: clip_grad learning_rate_scheduler weight_decay* adam_*
      optimizer_factory: adam_*
)";

constexpr const char* kRuntime = R"(
base: megatron
hooks: [nanotron]
validation: >-
  compared with the Ultra-Scale Playbook's runs of Llama under 1F1B, with sequence parallelism and no
  recompute, which were used in development; see docs/accuracy.md
most_chunks: 1
# DDP's 25 MiB of bf16, reduced in fp32. ZeRO all-reduces too, and its measured runs are no faster.
all_reduce_bucket: 50MiB
recompute_modes: [none, full]
recompute_counts: all_or_none
remedies: null
# The update's flat buffers fit none of the blocks that the passes leave. With tp over several nodes,
# some runs hold every tensor that a forward pass scatters, and most hold none.
pool_slack: {largest_tensor: [0.3, 0.8, 2], update: [0, 0.5, 1], tp: [0, 0, 1]}
defaults:
  vocab_multiple: 1
  transformer_engine: false
  fused_activation: false
  cp_algorithm: all_gather
  etp: 1
  router_fp32: true
slots: {rank.placeholder_grads: 0, rank.optimizer_step: optimizer_temporaries}
unpriced:
  ep: nanotron's experts exchange no rows yet; they are priced as Megatron's
paste:
  parallelism:
    dp: dp
    tp: tp
    pp: pp
    context_parallel_size: cp
    expert_parallel_size: ep
    tp_mode: [sequence_parallel, {true: REDUCE_SCATTER, false: ALL_REDUCE}]
    recompute_layer: [recompute, {full: true, none: false}]
  tokens: {micro_batch_size: micro_batch, batch_accumulation_per_replica: micro_batches}
  optimizer: {zero_stage: [sharding, {none: 0, zero1: 1}]}
)";

void setup(memest::plugin::Registry& registry) {
  registry.add(MEMEST_RUNTIME, "nanotron", kRuntime);
  registry.add(MEMEST_FORMAT, "nanotron", kFormat);
  nanotron::add_stages(registry);
  nanotron::add_tensors(registry);
}

}  // namespace

MEMEST_PLUGIN("nanotron", "1.0", setup, nullptr)
