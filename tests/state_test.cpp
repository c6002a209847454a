// Weights, gradients and optimizer state, calculated by hand from the toy model's sizes.

#include "support/support.hpp"

namespace memest::test {
namespace {
namespace state {

/// Elements of one layer's seven matrices, and the sum of their rows and columns.
constexpr Bytes kMatrices = Bytes{64} * (64 + 32 + 32 + 64) + Bytes{3} * 64 * 160;
constexpr Bytes kSides = Bytes{2} * (64 + 64) + Bytes{2} * (64 + 32) + Bytes{3} * (64 + 160);
constexpr Bytes kVocabTable = Bytes{1024} * 64;
/// Two norms in each layer, and the final one.
constexpr Bytes kVectors = Bytes{5} * 64;
constexpr Bytes kAll = 2 * kMatrices + 2 * kVocabTable + kVectors;

/// With so few tokens the optimizer step sets the peak, and every gradient exists then.
StageEstimate short_step(const std::string& fields) {
  return estimate_toy("runtime: transformers, seq: 2, " + fields).stages.at(0);
}

Bytes of_blocks(const StageEstimate& stage, const std::string& name) {
  Bytes bytes = 0;
  for (const LayerEstimate& block : stage.layer_log) {
    for (const auto& [key, size] : block.breakdown) bytes += key == name ? size : 0;
  }
  return bytes;
}

/// Each block's share of a fractional size is rounded to a whole byte.
Approx but_for_rounding(double bytes) { return Approx(bytes).epsilon(0).margin(4); }

}  // namespace state
}  // namespace

TEST_CASE("QLoRA quantises the layers' matrices, and trains only fp32 adapters", "[state]") {
  using namespace state;
  // NF4 has a one-byte scale for each 64 weights, and an fp32 scale for each 256 of those.
  const auto [format, per_weight] =
      GENERATE(table<std::string, double>({{"nf4", 0.5 + 1.0 / 64 + 4.0 / 64 / 256}, {"int8", 1}}));
  const auto [targets, sides, matrices] = GENERATE(table<std::string, Bytes, Bytes>(
      {{"q_proj, v_proj", (64 + 64) + (64 + 32), 2}, {"all_linear", kSides, 7}}));
  CAPTURE(format, targets);
  const StageEstimate stage = short_step(fmt::format(
      "precision: bf16, optimizer: adamw, lora_rank: 8, quantize: {}, lora_targets: [{}]", format,
      targets));
  const Bytes adapters = sides * 8 * 2;
  // bitsandbytes keeps 16 + 256 + 1 fp32 values with each of a layer's 7 NF4 matrices.
  const double code_books = format == "nf4" ? 2 * 7 * 273 * 4 : 0;
  const double weights = 2 * kMatrices * per_weight + code_books +
                         static_cast<double>((2 * kVocabTable + kVectors) * 2 + adapters * 4);
  // Adam also counts steps, in fp32, for both halves of each adapter in both layers.
  const Bytes optimizer = adapters * 2 * 4 + matrices * 2 * 2 * 4;
  CHECK(of_blocks(stage, "weights") == but_for_rounding(weights));
  CHECK(of_blocks(stage, "gradients") == adapters * 4);
  CHECK(of_blocks(stage, "optimizer") == optimizer);
  CHECK(stage.resident_bytes == but_for_rounding(weights + static_cast<double>(optimizer)));
}

TEST_CASE("quantisation leaves the router and stacked experts as they are", "[state]") {
  using namespace state;
  const StageEstimate stage = short_step(
      "precision: bf16, lora_rank: 8, quantize: int8, experts: 4, top_k: 2, moe_ffn: 32");
  constexpr Bytes attention = Bytes{64} * (64 + 32 + 32 + 64);
  constexpr Bytes experts = Bytes{4} * 64 + Bytes{4} * 3 * 64 * 32;
  constexpr Bytes adapters = Bytes{8} * ((64 + 64) + (64 + 32));
  CHECK(of_blocks(stage, "weights") ==
        2 * (attention + experts * 2 + adapters * 4) + (2 * kVocabTable + kVectors) * 2);
}

TEST_CASE("8-bit Adam keeps two one-byte moments, with an fp32 scale for each 256", "[state]") {
  using namespace state;
  const auto [precision, width] = GENERATE(table<std::string, Bytes>({{"bf16", 2}, {"fp32", 4}}));
  const StageEstimate stage = short_step("optimizer: adamw_8bit, precision: " + precision);
  constexpr Bytes moments = 2 * kAll + 2 * kAll * 4 / 256;
  CHECK(of_blocks(stage, "optimizer") == moments);
  CHECK(stage.resident_bytes == kAll * width + moments);
}

TEST_CASE("Adafactor keeps rows and columns, and updates the largest tensor in fp32", "[state]") {
  using namespace state;
  // The update and its square; a 16-bit weight and its gradient are widened too.
  const auto [precision, width, copies] =
      GENERATE(table<std::string, Bytes, Bytes>({{"bf16", 2, 4}, {"fp32", 4, 2}}));
  const StageEstimate stage = short_step("optimizer: adafactor, precision: " + precision);
  constexpr Bytes moments = (2 * kSides + Bytes{2} * (1024 + 64) + kVectors) * 4;
  CHECK(of_blocks(stage, "optimizer") == moments);
  CHECK(stage.resident_bytes == kAll * width + moments);
  CHECK(stage.peak.phase == "optimizer");
  CHECK(stage.peak_bytes == 2 * kAll * width + moments + copies * kVocabTable * 4);
}

TEST_CASE("SGD keeps one moment", "[state]") {
  using namespace state;
  CHECK(short_step("optimizer: sgd, precision: bf16").resident_bytes == kAll * (2 + 2));
  CHECK(short_step("optimizer: sgd, precision: fp32").resident_bytes == kAll * (4 + 4));
  const std::string mixed = "runtime: megatron, optimizer: sgd, precision: mixed_bf16";
  CHECK(category(estimate_toy(mixed).stages.at(0), "optimizer") == kAll * (4 + 4));
  CHECK(category(estimate_toy(mixed + ", dp: 4, sharding: zero1").stages.at(0), "optimizer") ==
        kAll * (4 + 4) / 4);
}

TEST_CASE("Muon keeps one moment for the layers' matrices, and Adam's two for the rest",
          "[state]") {
  using namespace state;
  constexpr Bytes moments = (2 * kMatrices + 2 * (2 * kVocabTable + kVectors)) * 4;
  constexpr Bytes largest = Bytes{64} * 160;
  const StageEstimate stage = short_step("optimizer: muon, precision: fp32");
  CHECK(of_blocks(stage, "optimizer") == moments);
  // Newton-Schulz holds four fp32 copies of one matrix.
  CHECK(stage.peak.phase == "optimizer");
  CHECK(stage.peak_bytes == 2 * kAll * 4 + moments + 4 * largest * 4);

  // Whole matrices are dealt out, so one rank has a master copy and a moment more than the mean.
  const Estimate sharded = estimate_toy(
      "runtime: megatron, optimizer: muon, precision: mixed_bf16, fused_gate: false, dp: 4, "
      "sharding: zero1");
  CHECK(category(sharded.stages.at(0), "optimizer") ==
        (kAll * 4 + moments) / 4 + largest * (4 + 4));
}

}  // namespace memest::test
