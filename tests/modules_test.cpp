#include "readers/document/json.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kVision =
    "image_tokens: 16, modules: {"
    "vision: {role: encoder, layers: 3, hidden: 32, heads: 2, ffn: 64, gated_mlp: false, "
    "patch_inputs: 12, "
    "patches_per_token: 4}, projector: {role: projector, hidden: 32, merged_patches: 4, "
    "norms_per_layer: 0}}, ";
constexpr Bytes kVisionLayer = 4 * 32 * 32 + 2 * 32 * 64 + 2 * 32;
constexpr Bytes kEncoder = 12 * 32 + 3 * kVisionLayer + 32;
constexpr Bytes kProjector = Bytes{128} * 64;

Estimate multimodal(const std::string& set = "", const std::string& fields = "",
                    Words folders = {}) {
  return estimate_toy(kVision + fields,
                      {.set = parse("{ " + set + " }").map(), .hooks_dirs = std::move(folders)});
}

Bytes saved_in(const Estimate& estimate, const std::string& module) {
  Bytes bytes = 0;
  for (const LayerEstimate& layer : estimate.stages[0].layer_log)
    bytes += layer.module == module ? layer.saved_bytes : 0;
  return bytes;
}

}  // namespace

TEST_CASE("modules add their parameters, and have fields of their own", "[modules]") {
  const Bytes decoder = estimate_toy().parameters;
  CHECK(multimodal().parameters == decoder + kEncoder + kProjector);
  CHECK(multimodal("vision.layers: 4").parameters ==
        decoder + kEncoder + kVisionLayer + kProjector);
  CHECK(multimodal().stages[0].layers == 2);
  Evaluator evaluator = toy(std::string(kVision) + "tp: 2");
  CHECK(evaluator.get_num_layers() == std::vector{3, 0, 2});
  CHECK(evaluator.get("vision.seq") == 64);
  CHECK(evaluator.get("vision.tp") == 2);
  CHECK_THROWS_WITH(multimodal("vision.heads: 3"), Contains("in module vision"));
}

TEST_CASE("images scale the encoder's activations", "[modules]") {
  CHECK(saved_in(multimodal("images: 3"), "vision") == 3 * saved_in(multimodal(), "vision"));
  CHECK(saved_in(multimodal("images: 0"), "vision") == 0);
}

TEST_CASE("a frozen module keeps nothing unless a trained one comes before it", "[modules]") {
  const Estimate frozen = multimodal("vision.freeze: true");
  CHECK(frozen.trainable_parameters == frozen.parameters - kEncoder);
  CHECK(saved_in(frozen, "vision") == 0);
  const Estimate projector_only =
      multimodal("vision.freeze: true, freeze: true", "runtime: transformers");
  CHECK(projector_only.trainable_parameters == kProjector);
  CHECK(saved_in(projector_only, "") > 0);
}

TEST_CASE("a module is placed as stated, else where its predecessor ends", "[modules]") {
  const Estimate estimate =
      multimodal("vision.layers_per_chunk: [2, 1], layers_per_chunk: [0, 2]", "pp: 2");
  CHECK(estimate.stages[0].parameters == 12 * 32 + 2 * kVisionLayer);
  CHECK(estimate.stages[1].parameters ==
        kVisionLayer + 32 + kProjector + estimate_toy().parameters);
}

TEST_CASE("a plugin hooks only the module that it names", "[modules]") {
  const Estimate hooked = multimodal("vision.name: probe-model, vision.probe_every: 1", "",
                                     {build_path("tests/plugins/probe")});
  REQUIRE(hooked.hooks.size() == 1);
  CHECK(hooked.hooks[0].module == "vision");
  CHECK(hooked.parameters == multimodal().parameters + 3 * (1000 - Bytes{4} * 32 * 32));
}

TEST_CASE("a saved multimodal job gives the same result", "[modules]") {
  const Estimate first = multimodal("vision.freeze: true, formulas: {vision.attn.params: 7}");
  CHECK(first.parameters == multimodal().parameters + 3 * (7 - Bytes{4} * 32 * 32));
  CHECK(estimate_text(to_json(first.job)).stages[0].breakdown == first.stages[0].breakdown);
}

}  // namespace memest::test
