#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kFigures = "saved: 1000, saved_tp: 0, working: 1000, working_tp: 0";

std::string census(const std::string& more, const std::string& kind = "dense") {
  return fmt::format("census: {{{}: {{{}, {}}}}}", kind, kFigures, more);
}

std::vector<Bytes> saved_by_layer(const std::string& fields) {
  std::vector<Bytes> saved;
  const Estimate estimate = estimate_toy(fields);
  for (const LayerEstimate& layer : estimate.stages[0].layer_log)
    saved.push_back(layer.saved_bytes);
  return {saved.begin() + 1, saved.end() - 1};
}

}  // namespace

TEST_CASE("a census prices the layers that it lists, with their parameters", "[census]") {
  const std::string fields = census("layers: [1], parameters: 10, parameters_tp: 600", "linear");
  CHECK(saved_by_layer(fields) == std::vector<Bytes>{saved_by_layer("")[0], 128000});
  const Estimate estimate = estimate_toy(fields + ", tp: 2");
  CHECK(estimate.stages[0].layer_log[2].kind == "linear");
  CHECK(estimate.stages[0].layer_log[2].parameters == 310);
  CHECK_THAT(join(estimate.warnings), Contains("count other parameters"));
}

TEST_CASE("a census grows with the keys and with the weights", "[census]") {
  CHECK(saved_by_layer(census("saved_per_key: 2, saved_per_key_tp: 8") + ", tp: 2")[0] ==
        128 * (1000 + 128 * (2 + 4)));
  CHECK(saved_by_layer(census("parameters: 500, saved_per_parameter: 2"))[0] == 128000 + 1000);
}

TEST_CASE("a census has bytes for each sequence, whatever its length", "[census]") {
  const std::string fields = census("saved_per_sequence: 70, saved_per_sequence_tp: 600");
  CHECK(saved_by_layer(fields)[0] == 128000 + 670);
  CHECK(saved_by_layer(fields + ", seq: 256")[0] == 256000 + 670);
  CHECK(saved_by_layer(fields + ", micro_batch: 3, tp: 2")[0] == 3 * (128000 + 70 + 300));
}

TEST_CASE("a step of backward holds its share of each sequence's bytes", "[census]") {
  const auto working = [](const std::string& steps) {
    const std::string fields = census("working_per_sequence: 8000, backward: " + steps);
    return estimate_toy(fields + ", runtime: transformers, precision: bf16, micro_batch: 2")
        .stages[0]
        .layer_log[1]
        .working_bytes;
  };
  CHECK(working("[[1, 1, 0, 0.25]]") == working("[[1, 1, 0, 0]]") + 4000);
  CHECK(working("[[1, 1, 0]]") == working("[[1, 1, 0, 0]]") + 16000);
}

TEST_CASE("a census holds only for the job that it was taken with", "[census]") {
  const std::string fields = census(
      "taken_with: {compute_bytes: 2}, variants: [{saved: 3000, saved_tp: 0, working: 0, "
      "working_tp: 0, taken_with: {compute_bytes: 4}}]");
  CHECK(saved_by_layer(fields)[0] == 128000);
  CHECK(saved_by_layer(fields + ", precision: fp32")[0] == 384000);
  CHECK(saved_by_layer(fields + ", compute_bytes: 1") == saved_by_layer("compute_bytes: 1"));
  CHECK_THAT(join(estimate_toy(fields + ", compute_bytes: 1").warnings),
             Contains("taken with compute_bytes = 2, not 1"));
}

TEST_CASE("gradients appear in the steps that a census measured", "[census]") {
  const auto working = [](const std::string& steps) {
    const std::string fields = census("parameters: 20000, backward: " + steps);
    return estimate_toy(fields + ", runtime: transformers, precision: bf16")
        .stages[0]
        .layer_log[1]
        .working_bytes;
  };
  CHECK(working("[[1, 1, 0]]") == 40000);
  CHECK(working("[[0.25, 1, 0], [1, 0.5, 0]]") == 10000);
}

TEST_CASE("a census of every layer stands in for an unknown family", "[census]") {
  const std::string config =
      "{model_type: acme, num_hidden_layers: 2, hidden_size: 64, num_attention_heads: 4, "
      "intermediate_size: [8, 4], vocab_size: 100}";
  const auto estimate = [&](const std::string& more) {
    return estimate_text(config, "ffn: 8, vocab: 100, " + census(more, "own"));
  };
  CHECK(estimate("layers: [0, 1], parameters: 7").parameters == 2 * 7 + 2 * 6400 + 64);
  CHECK_THROWS_WITH(estimate("layers: [0], parameters: 7"), Contains("no parameters for layer 1"));
  CHECK_THROWS_WITH(estimate("layers: [0, 1], parameters: 7, taken_with: {hidden: 32}"),
                    Contains("hidden = 32, not 64"));
  CHECK_THROWS_WITH(estimate_text(config), Contains("memest.census") && Contains("Llama-like"));
}

TEST_CASE("with several listed kinds, an unlisted layer is of none", "[census]") {
  const std::string two =
      fmt::format("census: {{dense: {{{0}, layers: [0]}}, other: {{{0}, layers: [1]}}}}", kFigures);
  CHECK(saved_by_layer(two + ", layers: 3")[2] == saved_by_layer("")[0]);
  CHECK(saved_by_layer(census("layers: [0]"))[1] == 128000);
}

TEST_CASE("a bad census is refused by its key", "[census]") {
  const auto [more, cause] = GENERATE(table<std::string, std::string>({
      {"layers: [1, 1]", "layer 1 twice"},
      {"layers: [-1]", "key layers"},
      {"backward: [[0.5, 1, 0]]", "starts with 1"},
      {"backward: [[1, 1, 0], [0.5, 1, 0]]", "at least 1"},
      {"backward: [[1, 1]]", "three or four"},
      {"saved_per_sequence: -1", "key saved_per_sequence"},
      {"taken_with: {hiden: 1}", "did you mean 'hidden'"},
      {"variants: [{layers: [0]}]", "unknown key 'layers'"},
      {"parameters: 0.5", "whole number"},
  }));
  CHECK_THROWS_WITH(estimate_toy(census(more)), Contains(cause));
}

}  // namespace memest::test
