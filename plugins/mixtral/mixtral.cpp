// Mixtral (Jiang et al., 2024): eight experts, two for each token, behind a router that may jitter
// its input and is balanced by an auxiliary loss.

#include <algorithm>
#include <memest/plugin.hpp>
#include <string_view>

namespace {

using memest::plugin::Call;
using memest::plugin::FieldId;
using memest::plugin::Registry;

constexpr double kFp32 = 4;
constexpr double kInt64 = 8;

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

/// Training multiplies the router's input by random noise, which backward needs again.
class Jitter {
 public:
  explicit Jitter(Registry& registry)
      : width_(registry.declare_field(
            "router_jitter", 0, "Half the width of the noise that scales the router's input")),
        runtime_(registry.field("runtime")),
        rows_(registry.field("stream_tokens")),
        hidden_(registry.field("hidden")),
        compute_bytes_(registry.field("compute_bytes")),
        stream_bytes_(registry.field("stream_bytes")),
        shared_experts_(registry.field("shared_experts")),
        layer_recompute_(registry.field("layer_recompute")),
        recompute_ops_(registry.field("recompute_ops")),
        recompute_ranges_(registry.field("recompute_ranges")) {}

  memest_status check(Call& call) const {
    if (call[width_] >= 0) return MEMEST_OK;
    return call.reject("router_jitter is negative; give the noise's half width, or 0 for none");
  }

  void inside_layer(Call& call) const {
    if (call[width_] == 0) return;
    const bool is_megatron = call.text(runtime_) == "megatron";
    const double bytes = std::max(call[compute_bytes_], is_megatron ? 0 : call[stream_bytes_]);
    const double input = call[rows_] * call[hidden_] * bytes;
    call.emit("router's jitter noise", MEMEST_SAVED, input);
    // transformers multiplies in place.
    if (call.text(runtime_) == "transformers") return;
    if (!is_megatron || !product_replaces_input(call))
      call.emit("router input, jittered", MEMEST_SAVED, input);
  }

 private:
  /// Megatron's router keeps the product in place of its input. That frees nothing if a shared
  /// expert keeps the input too, or if it was to be recomputed, as a range's own ops may ask.
  bool product_replaces_input(Call& call) const {
    if (call[shared_experts_] > 0) return false;
    constexpr double kSelective = 1;
    if (call[layer_recompute_] != kSelective) return true;
    return call.text(recompute_ranges_) == "null" &&
           call.text(recompute_ops_).find("norm_output") == std::string_view::npos;
  }

  FieldId width_, runtime_, rows_, hidden_, compute_bytes_, stream_bytes_, shared_experts_;
  FieldId layer_recompute_, recompute_ops_, recompute_ranges_;
};

/// The loss multiplies each expert's mean probability, from a softmax of its own, by that expert's
/// share of the tokens.
class BalancingLoss {
 public:
  explicit BalancingLoss(Registry& registry)
      : enabled_(registry.declare_field("router_aux_loss", 0,
                                        "1 trains with the load-balancing loss, as all runtimes "
                                        "but transformers do unless told")),
        runtime_(registry.field("runtime")),
        rows_(registry.field("stream_tokens")),
        experts_(registry.field("experts")),
        compute_bytes_(registry.field("compute_bytes")) {}

  memest_status customize(Call& call) const {
    // transformers computes it only when the config asks for the router's logits.
    if (!is_transformers(call)) call.set_default(enabled_, 1);
    if (call[enabled_] == 0 || call[enabled_] == 1) return MEMEST_OK;
    return call.reject("router_aux_loss is a switch, not the coefficient; set it to 0 or 1");
  }

  void inside_layer(Call& call) const {
    if (call[enabled_] != 0 && is_in_router(call)) one_layers_loss(call);
  }

  /// transformers takes the softmax after the last layer, where no checkpoint drops it. Backward
  /// swaps it for the logits' gradient, of the same size, which waits for its layer. A runtime that
  /// is not known may do likewise, in fp32.
  void outside_layer(Call& call) const {
    if (call[enabled_] == 0 || is_in_router(call)) return;
    is_transformers(call) ? probabilities(call, call[compute_bytes_]) : one_layers_loss(call);
  }

  void after_output(Call& call) const {
    if (call[enabled_] == 0 || call[experts_] <= 1 || !is_transformers(call)) return;
    call.emit("balancing loss: each expert's share", MEMEST_SAVED, call[experts_] * kFp32);
  }

 private:
  bool is_transformers(Call& call) const { return call.text(runtime_) == "transformers"; }
  bool is_in_router(Call& call) const {
    return call.text(runtime_) == "megatron" || call.text(runtime_) == "mindspore";
  }

  void probabilities(Call& call, double bytes) const {
    call.emit("balancing loss: probabilities of all experts", MEMEST_SAVED,
              call[rows_] * call[experts_] * bytes);
  }

  void one_layers_loss(Call& call) const {
    probabilities(call, kFp32);
    call.emit("balancing loss: each expert's tokens", MEMEST_SAVED, call[experts_] * kInt64);
    call.emit("balancing loss: its value", MEMEST_SAVED, kFp32);
  }

  FieldId enabled_, runtime_, rows_, experts_, compute_bytes_;
};

void add_router(Registry& registry) {
  const Jitter jitter(registry);
  const BalancingLoss loss(registry);
  registry.customize([=](Call& call) { return jitter.check(call); });
  registry.customize([=](Call& call) { return loss.customize(call); });
  registry.bind("ffn.moe_activations", [=](Call& call) {
    call.add({.type = MEMEST_KERNEL, .name = "router", .recompute = "moe"});
    jitter.inside_layer(call);
    loss.inside_layer(call);
    call.call_overridden();
    return MEMEST_OK;
  });
  registry.bind("layer.activations@moe", [=](Call& call) {
    call.add({.type = MEMEST_KERNEL, .name = "balancing loss"});
    loss.outside_layer(call);
    call.call_overridden();
    return MEMEST_OK;
  });
  registry.bind("output.activations", [=](Call& call) {
    call.call_overridden();
    loss.after_output(call);
    return MEMEST_OK;
  });
}

void setup(Registry& registry) {
  add_class_defaults(registry);
  add_router(registry);
}

}  // namespace

MEMEST_PLUGIN("mixtral", "1.0", setup, "mixtral", "mixtral-8x7b", "mixtral-8x22b")
