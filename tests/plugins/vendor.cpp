// Uses what ABI 1.1 added. It applies to every model, and vendor_mode picks one effect.

#include <memest/plugin.hpp>
#include <string>

namespace {

using memest::plugin::Call;
using memest::plugin::Registry;

void add_parts(Registry& registry) {
  const auto hidden = registry.field("hidden");
  // The built-in MLP and attention of the toy model again, as a vendor would write them.
  registry.add_part("twin_mlp", [=](Call& call) {
    for (const char* half : {"gate_proj", "up_proj"}) {
      call.add({.type = MEMEST_LINEAR,
                .name = half,
                .inputs = call[hidden],
                .outputs = 160,
                .flags = MEMEST_CUT_OUTPUTS | MEMEST_READS_INPUT,
                .lora_target = half,
                .recompute = "mlp"});
    }
    call.add({.type = MEMEST_ACTIVATION,
              .name = "SwiGLU",
              .inputs = 320,
              .outputs = 160,
              .flags = MEMEST_CUT_OUTPUTS,
              .recompute = "mlp"});
    call.add({.type = MEMEST_LINEAR,
              .name = "down",
              .inputs = 160,
              .outputs = call[hidden],
              .flags = MEMEST_CUT_INPUTS,
              .lora_target = "down_proj",
              .recompute = "mlp"});
    return MEMEST_OK;
  });
  registry.add_part("twin_attention", [=](Call& call) {
    for (const double outputs : {64, 32, 32}) {
      call.add({.type = MEMEST_LINEAR,
                .name = "projection",
                .inputs = call[hidden],
                .outputs = outputs,
                .flags = MEMEST_CUT_OUTPUTS | MEMEST_READS_INPUT});
    }
    call.add({.type = MEMEST_ATTENTION,
              .name = "core",
              .inputs = 16,
              .outputs = 16,
              .heads = 4,
              .kv_heads = 2});
    call.add({.type = MEMEST_LINEAR,
              .name = "output",
              .inputs = 64,
              .outputs = call[hidden],
              .flags = MEMEST_CUT_INPUTS});
    return MEMEST_OK;
  });
  registry.add_part("mute", [](Call& call) {
    call.add({.type = MEMEST_KERNEL, .name = "mute scan", .heads = 6});
    return MEMEST_OK;
  });
}

void add_schedules(Registry& registry) {
  const auto stage = registry.field("stage");
  const auto batches = registry.field("micro_batches");
  const auto pp = registry.field("pp");
  const auto mode = registry.field("vendor_mode");
  // One micro-batch at a time. Under `stuck` the later stages wait for them all instead.
  registry.add_schedule("serial", [=](Call& call) {
    const int run = call.text(mode) == "stuck" && call[stage] == call[pp] - 1
                        ? static_cast<int>(call[batches])
                        : 1;
    for (int done = 0; done < call[batches]; done += run) {
      for (const int32_t action : {MEMEST_FORWARD, MEMEST_BACKWARD}) {
        for (int index = 0; index < run; ++index) call.add_action(action, 0);
      }
    }
    return MEMEST_OK;
  });
}

void setup(Registry& registry) {
  const auto mode = registry.declare_text_field("vendor_mode", "none", "Which effect to have");
  const auto kind = registry.field("kind");
  const auto trained = registry.field("trainable_params");
  const auto tp = registry.field("tp");
  if (registry.find_field("no_such_field") || !registry.find_field("h")) throw std::exception();
  add_parts(registry);
  add_schedules(registry);
  registry.customize([=](Call& call) {
    if (call.text(mode) == "no_tp" && call[tp] > 1) return call.reject("no tp");
    if (call.text(mode) != "notes") return MEMEST_OK;
    call.note(MEMEST_WARNING, "a warning");
    call.note(MEMEST_ASSUMPTION, "an assumption");
    call.note(MEMEST_LEFT_OUT, "a gap");
    return MEMEST_OK;
  });
  registry.bind("attn.params", [=](Call& call) {
    if (call.text(mode) != "gate" && call.text(mode) != "shapeless") return MEMEST_PASS;
    call.call_overridden();
    const bool has_shape = call.text(mode) == "gate";
    call.add(
        {.type = MEMEST_LINEAR, .name = "gate", .inputs = 64, .outputs = has_shape ? 8.0 : 0.0});
    return MEMEST_OK;
  });
  registry.bind("attn.score", [=](Call& call) {
    if (call.text(mode) != "flops") return MEMEST_PASS;
    call.call_overridden();
    call.emit("sparse attention", MEMEST_FLOPS, 1000);
    return MEMEST_OK;
  });
  registry.bind("layer.optimizer", [=](Call& call) {
    if (call.text(mode) != "host") return MEMEST_PASS;
    call.call_overridden();
    if (call.text(kind) == "dense")
      call.emit("average of the weights", MEMEST_HOST, 4 * call[trained]);
    return MEMEST_OK;
  });
}

}  // namespace

MEMEST_PLUGIN_WITH_FLAGS("vendor", "1.0", MEMEST_EVERY_MODEL, setup, nullptr)
