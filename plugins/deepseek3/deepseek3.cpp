// DeepSeek-V3 (DeepSeek-AI, 2024): latent attention, three dense layers and then 256 experts behind
// a group-limited sigmoid router, and one multi-token-prediction layer.

#include <memest/plugin.hpp>
#include <utility>
#include <vector>

namespace {

using memest::plugin::Call;
using memest::plugin::FieldId;
using memest::plugin::Registry;

constexpr double kFp32 = 4;

/// Config files leave these to the model's class.
void add_class_defaults(Registry& registry) {
  const std::vector<std::pair<FieldId, double>> defaults = {
      {registry.field("heads"), 128},
      {registry.field("q_lora_rank"), 1536},
      {registry.field("kv_lora_rank"), 512},
      {registry.field("qk_nope_head_dim"), 128},
      {registry.field("qk_rope_head_dim"), 64},
      {registry.field("v_head_dim"), 128},
      {registry.field("dense_layers"), 3},
      {registry.field("experts"), 256},
      {registry.field("top_k"), 8},
      {registry.field("moe_ffn"), 2048},
      {registry.field("shared_experts"), 1},
      {registry.field("mtp_layers"), 1},
      {registry.field("normalize_top_k"), 1},
      {registry.field("router_fp32"), 1},
      {registry.field("routing_weight_bytes"), kFp32},
  };
  registry.customize([=](Call& call) {
    for (const auto& [field, value] : defaults) call.set_default(field, value);
    return MEMEST_OK;
  });
}

/// The router balances load with a bias that is updated outside the optimizer. It ranks groups of
/// experts by the biased scores, and picks only within the best groups.
void add_router(Registry& registry) {
  const auto rows = registry.field("stream_tokens");
  const auto experts = registry.field("experts");
  registry.bind("layer.weights@moe", [=](Call& call) {
    call.call_overridden();
    call.emit("router's balancing bias", MEMEST_HELD, call[experts] * kFp32);
    return MEMEST_OK;
  });
  registry.bind("ffn.moe_activations", [=](Call& call) {
    const double choices = call[rows] * call[experts];
    call.emit("biased router scores", MEMEST_FWD_TEMP, choices * kFp32);
    call.emit("scores within the chosen groups", MEMEST_FWD_TEMP, choices * kFp32);
    call.emit("mask of the chosen groups", MEMEST_FWD_TEMP, choices);
    call.call_overridden();
    return MEMEST_OK;
  });
}

/// Only part of each head is rotated, so queries and keys are put together from pieces.
void add_attention(Registry& registry) {
  const auto tokens = registry.field("tokens");
  const auto heads = registry.field("heads");
  const auto tp = registry.field("tp");
  const auto latent = registry.field("kv_lora_rank");
  const auto plain = registry.field("qk_nope_head_dim");
  const auto rotated = registry.field("qk_rope_head_dim");
  const auto value = registry.field("v_head_dim");
  const auto element = registry.field("compute_bytes");
  registry.bind("attn.qkv", [=](Call& call) {
    if (call[latent] == 0) return MEMEST_PASS;
    call.call_overridden();
    const double per_width = call[tokens] * call[heads] / call[tp] * call[element];
    call.emit("queries before rotation", MEMEST_FWD_TEMP,
              per_width * (call[plain] + call[rotated]));
    call.emit("keys and values before the split", MEMEST_FWD_TEMP,
              per_width * (call[plain] + call[value]));
    call.emit("rotated key, repeated for each head", MEMEST_FWD_TEMP, per_width * call[rotated]);
    return MEMEST_OK;
  });
}

void setup(Registry& registry) {
  add_class_defaults(registry);
  add_router(registry);
  add_attention(registry);
}

}  // namespace

MEMEST_PLUGIN("deepseek3", "1.0", setup, "deepseek3", "deepseek_v3", "deepseek", "deepseek_r1",
              "kimi_k2")
