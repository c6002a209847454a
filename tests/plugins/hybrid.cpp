// Linear attention on three layers of every four, from formulas alone and without a part.

#include <memest/plugin.hpp>

using memest::plugin::Call;
using memest::plugin::Registry;

namespace {

void setup(Registry& registry) {
  const auto layers = registry.field("layers");
  const auto hidden = registry.field("hidden");
  const auto heads = registry.field("heads");
  const auto head_dim = registry.field("head_dim");
  const auto tokens = registry.field("tokens");
  const auto tp = registry.field("tp");
  const auto cp = registry.field("cp");
  const auto chunk = registry.declare_field("linear_chunk", 64, "Tokens between two saved states");

  const auto linear = registry.declare_kind("linear");
  registry.customize([=](Call& call) {
    if (call[cp] > 1) return call.reject("linear attention has no context parallelism");
    if (call[chunk] < 1) return call.reject("linear_chunk must be at least 1");
    for (int layer = 0; layer < call[layers]; ++layer) {
      if (layer % 4 != 3) call.assign_kind(layer, linear);
    }
    return MEMEST_OK;
  });

  registry.bind("attn.params@linear", [=](Call& call) {
    call.call_overridden();
    call.emit("decay gate", MEMEST_PARAM_DENSE, call[hidden] * call[heads]);
    return MEMEST_OK;
  });

  const auto element = registry.field("compute_bytes");
  registry.bind("attn.score@linear", [=](Call& call) {
    const double rows = call[tokens] * call[heads] / call[tp];
    const double states = rows / call[chunk] * call[head_dim] * call[head_dim] * 4;
    call.emit("queries, keys and values", MEMEST_SAVED, 3 * rows * call[head_dim] * call[element]);
    call.emit("recurrent states", MEMEST_SAVED, states);
    call.emit("gradient of the states", MEMEST_BWD_TEMP, states);
    return MEMEST_OK;
  });
}

}  // namespace

MEMEST_PLUGIN("hybrid", "1.0", setup, "acme-hybrid")
