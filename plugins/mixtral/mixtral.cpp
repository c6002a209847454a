// Mixtral (Jiang et al., 2024): eight experts, two for each token, and a load-balancing loss.

#include <memest/plugin.hpp>

namespace {

using memest::plugin::Call;
using memest::plugin::Registry;

constexpr double kFp32 = 4;

void add_class_defaults(Registry& registry) {
  const auto experts = registry.field("experts");
  const auto top_k = registry.field("top_k");
  const auto normalize_top_k = registry.field("normalize_top_k");
  const auto routing_weight_bytes = registry.field("routing_weight_bytes");
  registry.customize([=](Call& call) {
    call.set_default(experts, 8);
    call.set_default(top_k, 2);
    // No config has a key for this: Mixtral always divides the chosen weights by their sum.
    call.set(normalize_top_k, 1);
    // It also leaves them in fp32, where other families cast them back.
    call.set_default(routing_weight_bytes, kFp32);
    return MEMEST_OK;
  });
}

void add_router(Registry& registry) {
  const auto rows = registry.field("stream_tokens");
  const auto experts = registry.field("experts");
  const auto runtime = registry.field("runtime");
  registry.bind("ffn.moe_activations", [=](Call& call) {
    // transformers computes this loss only when the config asks for the router's logits.
    const char* asked = call.config_text("output_router_logits");
    if (call.text(runtime) == "transformers" &&
        (asked == nullptr || std::string_view(asked) != "true"))
      return MEMEST_PASS;
    // The balancing loss multiplies each expert's mean probability by its share of the tokens.
    const double choices = call[rows] * call[experts];
    call.emit("balancing loss: probabilities of all experts", MEMEST_SAVED, choices * kFp32);
    call.emit("balancing loss: each expert's share", MEMEST_SAVED, call[experts] * kFp32);
    call.call_overridden();
    return MEMEST_OK;
  });
}

void setup(Registry& registry) {
  add_class_defaults(registry);
  add_router(registry);
}

}  // namespace

MEMEST_PLUGIN("mixtral", "1.0", setup, "mixtral", "mixtral-8x7b", "mixtral-8x22b")
