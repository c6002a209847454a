// Offload and the overlapped expert exchange: where a block's peak depends on another block.

#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kExperts = "experts: 4, top_k: 2, ep: 2, dp: 2, ";

Bytes peak(const std::string& fields) { return estimate_toy(fields).peak_bytes; }

/// Layers that keep 1 GB each and need nothing else, so that all the rest is under half of that.
constexpr const char* kPlainLayers = "formulas: {attn.score: 1000000000}, ";
Bytes layers_alive(const std::string& fields) {
  return peak(kPlainLayers + fields) / 1'000'000'000;
}

void require_named_peak(const StageEstimate& stage) {
  Bytes named = 0;
  for (const Tensor& alive : stage.tensors) named += alive.bytes;
  REQUIRE(named == stage.peak_bytes);
  REQUIRE(stage.tensors.back().bytes > 0);
}

}  // namespace

TEST_CASE("offload keeps the running layer and the one before it", "[legs]") {
  CHECK(layers_alive("layers: 1, offload_activations: true") == 1);
  CHECK(layers_alive("layers: 5, offload_activations: true") == 2);
  CHECK(layers_alive("layers: 2, pp: 2, micro_batches: 4, offload_activations: true") == 1);
  const std::string job = "layers: 1, seq: 8192, vocab: 128, ";
  CHECK(peak(job + "offload_activations: true") == peak(job + "offload_activations: false"));
}

TEST_CASE("offload keeps the last layer through the loss", "[legs]") {
  const std::string job = "layers: 5, seq: 4096, vocab: 32768, ";
  const StageEstimate kept = estimate_toy(job + "offload_activations: false").stages[0];
  const StageEstimate moved = estimate_toy(job + "offload_activations: true").stages[0];
  CHECK(moved.peak.phase == "loss");
  CHECK(moved.peak_bytes == kept.peak_bytes - 4 * kept.layer_log[1].saved_bytes);
}

TEST_CASE("offloading activations never raises a peak", "[legs]") {
  const auto registry = builtin_registry();
  std::mt19937 random(9);
  for (int trial = 0; trial < 60; ++trial) {
    const Value job = toy_job(random_fields(random));
    const int chunks = std::stoi(to_text(job["pp"])) * std::stoi(to_text(job["vpp"]));
    for (const std::string& runtime : registry->runtimes.names()) {
      // Few layers and long sequences are where a tensor counted twice shows.
      const std::string sizes = fmt::format("runtime: {}, seq: 2048, layers: {}, overlap_ep: {}, ",
                                            runtime, chunks * (1 + trial % 3), trial % 4 == 0);
      const auto stages = [&](const std::string& offload) {
        const Value changed = merged(job, parse(fmt::format("{{{}{}}}", sizes, offload)));
        return Evaluator({.log_level = 0}, changed).estimate().stages;
      };
      CAPTURE(job, sizes);
      const auto kept = stages("offload_activations: false, offload_ops: []");
      for (const char* offload : {"offload_activations: true",
                                  "offload_activations: false, offload_ops: [core_attn, moe_act]",
                                  "offload_activations: false, offload_ops: [attn_norm, "
                                  "qkv_linear, attn_proj, mlp_norm, expert_fc1]"}) {
        CAPTURE(offload);
        for (const StageEstimate& stage : stages(offload)) {
          REQUIRE(stage.peak_bytes <= kept[stage.stage].peak_bytes);
          require_named_peak(stage);
        }
      }
    }
  }
}

TEST_CASE("an overlapped forward builds a layer for each that backward frees", "[legs]") {
  const std::string job = std::string(kExperts) + "layers: 8, overlap_ep: true, ";
  CHECK(layers_alive(job + "micro_batches: 1") == 8);
  CHECK(layers_alive(job + "micro_batches: 8") == 8 + 1);
  // Stage 0 holds five chunks of two layers, as it does without the overlap.
  CHECK(layers_alive(job + "micro_batches: 8, pp: 2, vpp: 2") == 5 * 2 + 1);
  CHECK(layers_alive(job + "micro_batches: 8, schedule: gpipe") == 8 * 8);
}

TEST_CASE("the overlap adds less than a layer, and no second loss", "[legs]") {
  const std::string job = std::string(kExperts) + "layers: 6, micro_batches: 4, seq: 4096, ";
  const StageEstimate plain = estimate_toy(job + "vocab: 128").stages[0];
  const Bytes added = peak(job + "vocab: 128, overlap_ep: true") - plain.peak_bytes;
  CHECK(added > 0);
  CHECK(added < plain.layer_log[1].saved_bytes);
  const StageEstimate at_loss = estimate_toy(job + "vocab: 32768, overlap_ep: true").stages[0];
  CHECK(at_loss.peak.phase == "loss");
  // Only the next micro-batch's tokens and labels are there too: less than one hidden-size tensor.
  const Bytes added_at_loss = at_loss.peak_bytes - peak(job + "vocab: 32768");
  CHECK((added_at_loss >= 0 && added_at_loss < 4096 * 64 * 2));
}

TEST_CASE("under the overlap, the embedding's gradient meets the next micro-batch", "[legs]") {
  const std::string job =
      std::string(kExperts) + "hidden: 1024, seq: 16, vocab: 32768, micro_batches: 4, ";
  const StageEstimate plain = estimate_toy(job + "overlap_ep: false").stages[0];
  const StageEstimate overlapped = estimate_toy(job + "overlap_ep: true").stages[0];
  REQUIRE(plain.peak.block == "embedding");
  CHECK(overlapped.peak_bytes == plain.peak_bytes + plain.saved_bytes);
  require_named_peak(overlapped);
}

}  // namespace memest::test
