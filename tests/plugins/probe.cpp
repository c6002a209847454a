// Uses each part of the ABI. Its field `probe_mode` picks what the MLP's formula does.

#include <cmath>
#include <cstdlib>
#include <memest/plugin.hpp>
#include <stdexcept>

namespace {

using memest::plugin::Call;
using memest::plugin::Registry;

void add_mlp_formula(Registry& registry) {
  const auto mode = registry.declare_field("probe_mode", 0, "What ffn.activations does");
  const auto micro_factor = registry.field("micro_factor");
  const auto layer = registry.field("layer");
  const auto attention = registry.slot("attn.proj");
  const auto own = registry.slot("ffn.activations");
  registry.bind("ffn.activations", [=](Call& call) {
    switch (static_cast<int>(call[mode])) {
      case 1: call.call_overridden(2); break;
      case 2: call.emit("squared", MEMEST_RESULT, 1000 * std::pow(call[micro_factor], 2)); break;
      case 3: call.emit("counted twice", MEMEST_SAVED, call[micro_factor]); break;
      case 4: call.emit("by layer", MEMEST_SAVED, 1000 * (call[layer] + 1)); break;
      case 5: call.emit("like attention", MEMEST_SAVED, call.call_slot(attention, 0)); break;
      case 6: call.emit("not a number", MEMEST_SAVED, std::nan("")); break;
      case 7: call.emit("negative", MEMEST_SAVED, -1); break;
      case 8: return call.reject("mode 8 is not supported");
      case 9: throw std::runtime_error("mode 9 throws");
      case 10: call.emit("bad id", MEMEST_SAVED, call[{123456}]); break;
      case 11: call.call_slot(own); break;
      case 12:
        call.emit("first", MEMEST_BWD_TEMP, 1e9);
        call.emit("second", MEMEST_BWD_TEMP, 2e9);
        call.end_operation();
        call.emit("third", MEMEST_BWD_TEMP, 2.5e9);
        break;
      default: call.emit("discarded", MEMEST_SAVED, 1e9); return MEMEST_PASS;
    }
    return MEMEST_OK;
  });
}

void add_customizer(Registry& registry) {
  const auto scale = registry.declare_field("probe_ffn_scale", 1, "Multiplies ffn");
  const auto sets_tp = registry.declare_field("probe_sets_tp", 0, "Tries to change the strategy");
  const auto every =
      registry.declare_field("probe_every", 0, "Each such layer is of the probe kind");
  const auto kind = registry.declare_kind("probe");
  const auto ffn = registry.field("ffn");
  const auto tp = registry.field("tp");
  const auto seq = registry.field("seq");
  const auto layers = registry.field("layers");
  registry.customize([=](Call& call) {
    call.set(ffn, call[ffn] * call[scale]);
    if (const char* length = call.config_text("data.probe_length")) call.set_text(seq, length);
    if (call[sets_tp] != 0) call.set(tp, 2);
    for (int layer = 0; call[every] > 0 && layer < call[layers];
         layer += static_cast<int>(call[every])) {
      call.assign_kind(layer, kind);
    }
    return MEMEST_OK;
  });
  registry.bind("attn.params@probe", [](Call& call) {
    call.emit("probe attention", MEMEST_PARAM_DENSE, PROBE_PARAMS);
    return MEMEST_OK;
  });
}

/// Runs micro-batches in pairs: two forwards, then their backwards.
void add_schedule(Registry& registry) {
  const auto micro_batches = registry.field("micro_batches");
  registry.add_schedule("pairs", [=](Call& call) {
    for (int done = 0; done + 2 <= call[micro_batches]; done += 2) {
      for (const int action : {MEMEST_FORWARD, MEMEST_FORWARD, MEMEST_BACKWARD, MEMEST_BACKWARD}) {
        call.add_action(action, 0);
      }
    }
    return MEMEST_OK;
  });
}

void setup(Registry& registry) {
  add_mlp_formula(registry);
  add_customizer(registry);
  add_schedule(registry);
}

}  // namespace

MEMEST_PLUGIN(PROBE_ID, "1.0", setup, "probe-model")
