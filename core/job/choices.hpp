#pragma once

#include <cstdint>
#include <string_view>

// The values of the fields that take one name, or several, from a list. Each list is in the order
// of its enumeration; `a|b` gives `a` the alias `b`.

namespace memest {

enum class ModuleRole : std::uint8_t { decoder, encoder, projector };
constexpr std::string_view kModuleRoles = "decoder encoder projector";

enum class Activation : std::uint8_t {
  silu,
  gelu,
  gelu_new,
  gelu_fast,
  quick_gelu,
  relu,
  squared_relu,
  xielu,
  clamped_silu,
  clamped_quick_gelu
};
constexpr std::string_view kActivations =
    "silu|swish|swiglu|fusedswiglu gelu|gelu_pytorch_tanh|fast_gelu|geglu gelu_new gelu_fast "
    "quick_gelu relu squared_relu|relu2 xielu clamped_silu clamped_quick_gelu";

enum class Norm : std::uint8_t {
  rms,
  layer,
  rms_fp32,
  rms_plain,
  layer_fp32,
  layer_unbiased,
  layer_plain
};
constexpr std::string_view kNorms =
    "rms|rmsnorm layer|layernorm rms_fp32 rms_plain layer_fp32 layer_unbiased layer_plain";
constexpr bool subtracts_mean(Norm norm) {
  return norm != Norm::rms && norm != Norm::rms_fp32 && norm != Norm::rms_plain;
}
constexpr bool has_weight(Norm norm) {
  return norm != Norm::rms_plain && norm != Norm::layer_plain;
}

enum class ScanKernel : std::uint8_t { fused, reference };
constexpr std::string_view kScanKernels = "fused reference";

enum class Quantization : std::uint8_t { none, nf4, int8, int4 };
constexpr std::string_view kQuantizations = "none|false nf4|4bit int8|8bit int4|gptq|awq";

enum class Objective : std::uint8_t { sft, dpo, kto, reward, grpo, ppo };
constexpr std::string_view kObjectives = "sft dpo kto reward grpo ppo";
constexpr bool compares_pairs(Objective objective) {
  return objective == Objective::dpo || objective == Objective::reward;
}
constexpr bool generates(Objective objective) {
  return objective == Objective::grpo || objective == Objective::ppo;
}
/// Whether the loss reads each token's log-probability, and may compare it with a reference's.
constexpr bool scores_tokens(Objective objective) {
  return objective != Objective::sft && objective != Objective::reward;
}

enum class Reference : std::uint8_t { none, device, host };
constexpr std::string_view kReferences = "none|false device|true host";

enum class QkNorm : std::uint8_t { none, head, full };
constexpr std::string_view kQkNorms = "none|false head|true full";

enum class MoeKernel : std::uint8_t { grouped, loop };
constexpr std::string_view kMoeKernels = "grouped loop";

enum class Dispatcher : std::uint8_t { all_to_all, all_gather, fused, hybrid_ep };
constexpr std::string_view kDispatchers =
    "all_to_all|alltoall all_gather|allgather fused|flex hybrid_ep|hybridep";

enum class CpAlgorithm : std::uint8_t { ring, all_to_all, all_gather };
constexpr std::string_view kCpAlgorithms =
    "ring|p2p|megatron_cp_algo all_to_all|a2a|ulysses_cp|ulysses_cp_algo "
    "all_gather|allgather|colossalai_cp|kvallgather_cp_algo";

enum class Sharding : std::uint8_t { none, zero1, zero2, zero3, fsdp };
constexpr std::string_view kShardings = "none zero1 zero2 zero3 fsdp";
constexpr bool shards_weights(Sharding sharding) {
  return sharding == Sharding::zero3 || sharding == Sharding::fsdp;
}

enum class MegatronFsdp : std::uint8_t { none, queued, double_buffered };
constexpr std::string_view kMegatronFsdps = "none|false queued|true double_buffered";

enum class InFlightRule : std::uint8_t { simulated, closed_form };
constexpr std::string_view kInFlightRules = "simulated closed_form";

enum class Recompute : std::uint8_t { none, selective, full };
constexpr std::string_view kRecomputeModes = "none|false selective full|true";

enum class Attention : std::uint8_t { flash, sdpa, eager };
constexpr std::string_view kAttentions = "flash|flash_attention_2 sdpa eager|unfused";

enum class Precision : std::uint8_t { fp32, bf16, amp_bf16, mixed_bf16, mixed_fp16 };
constexpr std::string_view kPrecisions = "fp32 bf16 amp_bf16 mixed_bf16 mixed_fp16";

enum class Loss : std::uint8_t { unfused, compiled, in_place, chunked };
constexpr std::string_view kLosses = "unfused compiled in_place chunked|fused|liger";
/// Whether the kernel makes further tensors of the logits' size.
constexpr bool copies_logits(Loss loss) { return loss == Loss::unfused || loss == Loss::compiled; }

enum class Fp8 : std::uint8_t { none, delayed, tensorwise, blockwise, mxfp8, nvfp4 };
constexpr std::string_view kFp8Recipes = "none|false delayed tensorwise|true blockwise mxfp8 nvfp4";

enum class Allocator : std::uint8_t { caching, expandable };
constexpr std::string_view kAllocators = "caching expandable";

/// A set of choices, one bit each.
using Bits = std::uint32_t;

/// What a selective layer can recompute.
namespace op {
enum : Bits {
  attn_inputs = 1U << 0U,
  softmax = 1U << 1U,
  score_cast = 1U << 2U,
  dropout = 1U << 3U,
  norm_input = 1U << 4U,
  ffn_act = 1U << 5U,
  gather = 1U << 6U,
  mla_up_proj = 1U << 7U,
  core_attn = 1U << 8U,
  norm_output = 1U << 9U,
  mlp = 1U << 10U,
  moe = 1U << 11U,
  moe_act = 1U << 12U,
  shared_experts = 1U << 13U,
  all_but_matmuls = 1U << 14U,
  gdn_norm_out = 1U << 15U,
};
}  // namespace op
constexpr std::string_view kRecomputeOps =
    "attn_inputs|attbmm softmax score_cast|headcast dropout norm_input|normop ffn_act|ffact gather "
    "mla_up_proj|attup core_attn norm_output|layernorm mlp moe moe_act shared_experts "
    "all_but_matmuls gdn_norm_out";

/// The parts of a layer whose kept tensors can wait on the host.
namespace offload {
enum : Bits {
  attn_norm = 1U << 0U,
  qkv_linear = 1U << 1U,
  core_attn = 1U << 2U,
  attn_proj = 1U << 3U,
  mlp_norm = 1U << 4U,
  expert_fc1 = 1U << 5U,
  moe_act = 1U << 6U,
};
}  // namespace offload
constexpr std::string_view kOffloadOps =
    "attn_norm qkv_linear core_attn attn_proj mlp_norm expert_fc1 moe_act";

/// What CUDA graphs can capture.
namespace graph {
enum : Bits {
  attn = 1U << 0U,
  mlp = 1U << 1U,
  moe = 1U << 2U,
  moe_router = 1U << 3U,
  moe_preprocess = 1U << 4U,
  mamba = 1U << 5U,
  layer = 1U << 6U,
  full_iteration = 1U << 7U,
};
}  // namespace graph
constexpr std::string_view kGraphed =
    "attn mlp moe moe_router moe_preprocess mamba layer|full full_iteration";

/// The matrices that can take a LoRA adapter.
namespace target {
enum : Bits {
  q_proj = 1U << 0U,
  k_proj = 1U << 1U,
  v_proj = 1U << 2U,
  o_proj = 1U << 3U,
  gate_proj = 1U << 4U,
  up_proj = 1U << 5U,
  down_proj = 1U << 6U,
  all_linear = 1U << 7U,
  in_proj = 1U << 8U,
  experts = 1U << 9U,
  lm_head = 1U << 10U,
  embed_tokens = 1U << 11U,
};
}  // namespace target
constexpr std::string_view kLoraTargets =
    "q_proj|wq|qkv_proj|query_key_value|c_attn|linear_qkv|q_a_proj|q_b_proj "
    "k_proj|wk|kv_a_proj_with_mqa v_proj|wv|kv_b_proj o_proj|wo|out_proj|dense|linear_proj "
    "gate_proj|w1 up_proj|w3|gate_up_proj|dense_h_to_4h|c_fc|fc1|linear_fc1 "
    "down_proj|w2|dense_4h_to_h|fc2|linear_fc2 all_linear in_proj experts lm_head "
    "embed_tokens";

/// The two matrices of the vocabulary.
namespace ends {
enum : Bits { embedding = 1U << 0U, output = 1U << 1U };
}  // namespace ends
constexpr std::string_view kEnds = "embedding|embed_tokens output|lm_head";

namespace park {
enum : Bits { weights = 1U << 0U, optimizer = 1U << 1U };
}  // namespace park
constexpr std::string_view kParked = "weights optimizer";

}  // namespace memest
