// DeepSeek-V3 (DeepSeek-AI, 2024): latent attention, three dense layers and then 256 experts behind
// a group-limited sigmoid router, and one multi-token-prediction layer. Later models share the
// router, and add sparse attention.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <memest/plugin.hpp>
#include <string>
#include <utility>
#include <vector>

#include "indexer.hpp"

namespace {

using memest::plugin::Call;
using memest::plugin::FieldId;
using memest::plugin::Registry;

constexpr double kFp32 = 4;
constexpr double kInt32 = 4;
constexpr double kInt64 = 8;
constexpr double kGlmChosenKeys = 2048;

/// Which of the plugin's models a job is.
class Model {
 public:
  explicit Model(Registry& registry)
      : name_(registry.field("name")),
        type_(registry.field("model_type")),
        latent_(registry.field("kv_lora_rank")) {}

  /// Plain `deepseek` is the type of DeepSeekMoE, which has neither latent attention nor this
  /// router. HyperParallel's example gives V3 the same name, and states its latents.
  bool is_older(Call& call) const { return call[latent_] == 0 && word(call) == "deepseek"; }
  bool is_glm(Call& call) const { return word(call) == "glmmoedsa"; }
  bool is_sparse(Call& call) const { return is_glm(call) || word(call) == "deepseekv32"; }

 private:
  std::string word(Call& call) const {
    std::string letters;
    for (const unsigned char letter : call.text(call.text(type_) == "null" ? name_ : type_)) {
      if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
    }
    return letters;
  }

  FieldId name_, type_, latent_;
};

/// Config files leave these to V3's class. The sparse models' families have their own.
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
  const Model model(registry);
  registry.customize([=](Call& call) {
    if (model.is_older(call) || model.is_sparse(call)) return MEMEST_OK;
    for (const auto& [field, value] : defaults) call.set_default(field, value);
    return MEMEST_OK;
  });
}

/// The router balances load with a bias that is updated outside the optimizer. It ranks groups of
/// experts by the biased scores, and picks only within the best groups.
class Router {
 public:
  explicit Router(Registry& registry)
      : groups_(registry.declare_field("expert_groups", 8, "Groups that the router ranks")),
        top_groups_(registry.declare_field("top_groups", kTopGroups,
                                           "The best groups, from which a token's experts come")),
        runtime_(registry.field("runtime")),
        rows_(registry.field("stream_tokens")),
        experts_(registry.field("experts")),
        top_k_(registry.field("top_k")),
        router_fp32_(registry.field("router_fp32")),
        compute_bytes_(registry.field("compute_bytes")) {}

  memest_status customize(Call& call) const {
    if (!is_count(call[groups_]))
      return call.reject("expert_groups must be a whole number of at least 1; 1 sets no limit");
    call.set_default(top_groups_, std::min(kTopGroups, call[groups_]));
    if (call[groups_] == 1 || (is_count(call[top_groups_]) && call[top_groups_] <= call[groups_]))
      return MEMEST_OK;
    return call.reject("top_groups must be a whole number from 1 to expert_groups");
  }

  void buffers(Call& call) const {
    call.emit("router's balancing bias", MEMEST_HELD, call[experts_] * kFp32);
    // transformers never updates the bias, so it counts nothing.
    if (call.text(runtime_) == "transformers") return;
    call.emit("tokens that each expert took", MEMEST_HELD, call[experts_] * kFp32);
  }

  /// All that is alive as the experts are chosen. No gradient passes through the choice, so
  /// backward keeps none of it but what the formula below lists afterwards.
  void choice(Call& call) const {
    const double scores = call[rows_] * call[experts_];
    const double logit_bytes = call[router_fp32_] != 0 ? kFp32 : call[compute_bytes_];
    call.emit("router logits and scores, while it chooses", MEMEST_FWD_TEMP,
              scores * (logit_bytes + kFp32));
    call.emit("biased router scores", MEMEST_FWD_TEMP, scores * kFp32);
    if (call[groups_] > 1) group_limit(call);
    // transformers has freed the biased scores by then, and so is past its peak.
    if (call.text(runtime_) == "transformers") return;
    call.emit("best biased scores and their experts", MEMEST_FWD_TEMP,
              call[rows_] * call[top_k_] * (kFp32 + kInt64));
  }

 private:
  static constexpr double kTopGroups = 4;

  static bool is_count(double value) { return value >= 1 && value == std::floor(value); }

  /// How many of a group's best scores add up to its own.
  double ranked_per_group(Call& call) const {
    constexpr double in_transformers = 2;
    const double in_megatron = std::floor(call[top_k_] / call[top_groups_]);
    if (call.text(runtime_) == "transformers") return in_transformers;
    return call.text(runtime_) == "megatron" ? in_megatron : std::max(in_transformers, in_megatron);
  }

  void group_limit(Call& call) const {
    const double groups = call[rows_] * call[groups_];
    const double scores = call[rows_] * call[experts_];
    call.emit("each group's best experts", MEMEST_FWD_TEMP,
              groups * ranked_per_group(call) * kInt64);
    call.emit("scores of the groups", MEMEST_FWD_TEMP, groups * kFp32);
    call.emit("chosen groups", MEMEST_FWD_TEMP, call[rows_] * call[top_groups_] * kInt64);
    call.emit("mask of the chosen groups", MEMEST_FWD_TEMP, groups * kFp32);
    call.emit("mask of the chosen groups' experts", MEMEST_FWD_TEMP, scores * kFp32);
    call.emit("mask of the other groups' experts", MEMEST_FWD_TEMP, scores);
    call.emit("scores within the chosen groups", MEMEST_FWD_TEMP, scores * kFp32);
  }

  FieldId groups_, top_groups_, runtime_, rows_, experts_, top_k_, router_fp32_, compute_bytes_;
};

void add_router(Registry& registry) {
  const Router router(registry);
  const Model model(registry);
  registry.customize([=](Call& call) { return router.customize(call); });
  registry.bind("layer.weights@moe", [=](Call& call) {
    if (model.is_older(call)) return MEMEST_PASS;
    call.call_overridden();
    router.buffers(call);
    return MEMEST_OK;
  });
  registry.bind("ffn.moe_activations", [=](Call& call) {
    if (model.is_older(call)) return MEMEST_PASS;
    router.choice(call);
    call.call_overridden();
    return MEMEST_OK;
  });
}

/// In transformers, a checkpoint keeps its layer's arguments. The sparse models always build the
/// causal mask, and GLM hands each indexer's choice to the next layer.
void add_checkpoint_arguments(Registry& registry) {
  const Model model(registry);
  const FieldId has_autograd = registry.field("has_autograd");
  const FieldId attention = registry.field("attention");
  const FieldId recompute = registry.field("recompute");
  const FieldId seq = registry.field("seq");
  const FieldId tokens = registry.field("tokens");
  const FieldId micro_batch = registry.field("micro_batch");
  const FieldId is_last_layer = registry.field("is_last_layer");
  registry.bind("pipeline.inputs", [=](Call& call) {
    if (call[has_autograd] == 0 || !model.is_sparse(call)) return MEMEST_PASS;
    if (call.text(attention) != "sdpa" || call.text(recompute) != "full") return MEMEST_PASS;
    call.call_overridden();
    call.emit("causal mask", MEMEST_SAVED, call[tokens] / call[micro_batch] * call[seq]);
    return MEMEST_OK;
  });
  registry.bind("layer.activations@full@indexer", [=](Call& call) {
    if (call[has_autograd] == 0 || !model.is_glm(call) || call[is_last_layer] != 0)
      return MEMEST_PASS;
    // Only a part can read its properties.
    const char* const stated = call.config_text("index_topk");
    const double chosen = stated != nullptr ? std::stod(stated) : kGlmChosenKeys;
    call.call_overridden();
    call.emit("chosen keys, handed to the next layer", MEMEST_SAVED,
              call[tokens] * std::min(chosen, call[seq]) * kInt32);
    return MEMEST_OK;
  });
}

void setup(Registry& registry) {
  deepseek3::add_indexer(registry);
  add_class_defaults(registry);
  add_router(registry);
  add_checkpoint_arguments(registry);
}

}  // namespace

MEMEST_PLUGIN("deepseek3", "1.0", setup, "deepseek3", "deepseek_v3", "deepseek", "deepseek_r1",
              "kimi_k2", "kimi_k25", "deepseek_v32", "glm_moe_dsa")
