// Properties, parts as data files, and families that say what each layer holds. The toy model has
// 128 tokens, hidden 64, and two bytes an element.

#include "support/support.hpp"

namespace memest::test {
namespace {

/// The YAML block of a page that starts with this text.
std::string block_of_page(const std::string& page, const std::string& start) {
  const std::string text = read_text(source_path(page));
  const std::size_t first = text.find("```yaml\n" + start) + std::string_view("```yaml\n").size();
  return text.substr(first, text.find("```", first) - first);
}

class WithShiftMixer {
 public:
  WithShiftMixer() {
    folder.write("shift_mixer.yaml", block_of_page("docs/parts.md", "memest_part"));
  }
  Estimate estimate(const std::string& fields) const {
    return estimate_toy(fields, {.hooks_dirs = {folder.path()}});
  }
  Estimate estimate_config(const std::string& json) const {
    return Evaluator({.hooks_dirs = {folder.path()}}, parse(json)).estimate();
  }
  Folder folder;
};

const LayerEstimate& first_layer(const Estimate& estimate) {
  return estimate.stages[0].layer_log.at(1);
}

Bytes more_parameters(const std::string& fields, const std::string& common = "layers: 1") {
  return estimate_toy(common + ", " + fields).parameters - estimate_toy(common).parameters;
}

}  // namespace

TEST_CASE("the page's part file is priced as its operations say", "[part_files]") {
  const WithShiftMixer with;
  const Estimate plain = with.estimate("layer_pattern: [shift_mixer]");
  CHECK(first_layer(plain).parameters == 64 + 2 * 64 * 128 + 2 * 128);
  // The norm's input, statistics and output; the channels; the output projection's input.
  CHECK(first_layer(plain).saved_bytes == Bytes{128} * (2 * 64 + 4 + 2 * 64 + 2 * 128 + 2 * 128));
  CHECK(first_layer(plain).flops == 128.0 * (2 * 2 * 64 * 128 + 4 * 128));
  const Estimate gated = with.estimate("layer_pattern: [shift_mixer], shift_mixer.gate: sigmoid");
  CHECK(first_layer(gated).saved_bytes - first_layer(plain).saved_bytes == Bytes{128} * 128 * 2);
  CHECK(Evaluator({.hooks_dirs = {with.folder.path()}}, gated.job).estimate().peak_bytes ==
        gated.peak_bytes);
  const Estimate tuned =
      with.estimate("layer_pattern: [shift_mixer], lora_rank: 4, lora_targets: in_proj");
  CHECK(tuned.trainable_parameters == 2 * 4 * (64 + 128));
}

TEST_CASE("a property of one place beats the job's, which then says so", "[part_files]") {
  const WithShiftMixer with;
  const Estimate estimate = with.estimate(
      "layer_pattern: [own], layer_kinds: {own: [{shift_mixer: {width: 32}}]}, shift_mixer.width: "
      "16");
  CHECK(first_layer(estimate).parameters == 2 * 64 * 32 + 2 * 32);
  CHECK_THAT(join(estimate.warnings), Contains("shift_mixer.width changes nothing"));
}

TEST_CASE("a wrong property names the part and a remedy", "[part_files]") {
  CHECK_THROWS_WITH(estimate_toy("attention.output_gat: fused"),
                    Contains("did you mean 'output_gate'?"));
  CHECK_THROWS_WITH(estimate_toy("attention.output_gate: fusd"), Contains("did you mean 'fused'?"));
  CHECK_THROWS_WITH(estimate_toy("attention.value_size: -1"),
                    Contains("attention.value_size must be"));
  CHECK_THROWS_WITH(estimate_toy("properties: {atention: {value_size: 8}}"),
                    Contains("did you mean 'attention'?"));
  CHECK_THROWS_WITH(estimate_toy("layer_kinds: {output: {ffn: 8}}"), Contains("only parts"));
}

TEST_CASE("a mistake in a part file names its line", "[part_files]") {
  const auto [body, cause] = GENERATE(table<std::string, std::string>({
      {"operations: [{linear: a, inputs: hiden, outputs: 1}]", "did you mean 'hidden'?"},
      {"operations: [{linear: a, inputs: 1}]", "needs inputs and outputs"},
      {"operations: [{inputs: 1, linear: a}]", "starts with its type"},
      {"operations: [{kernel: a, savd: {b: 1}}]", "did you mean 'saved'?"},
      {"operations: [{kernel: a, saved: {b: -tokens}}]", "not negative"},
      {"operations: [{kernel: a, saved: {b: attention}}]", "attention.WORD"},
      {"operations: [{kernel: a, times: 1e9}]", "limit"},
      {"let: {own: own + 1}\noperations: [{kernel: b}]", "declared above"},
  }));
  const Folder folder;
  folder.write("odd.yaml", "memest_part: 1\n" + body + "\n");
  CHECK_THROWS_WITH(estimate_toy("layer_pattern: [odd]", {.hooks_dirs = {folder.path()}}),
                    Contains("odd.yaml:2") && Contains(cause));
}

TEST_CASE("attention's and the experts' properties change their matrices", "[part_files]") {
  CHECK(more_parameters("attention.output_gate: fused") == 64 * 64);
  CHECK(more_parameters("attention.output_gate: per_head") == 64 * 4);
  CHECK(more_parameters("attention.value_size: 32") == 64 * 2 * 16 + 4 * 16 * 64);
  CHECK(more_parameters("attention.borrows_keys: true") == -2 * 64 * 32);
  CHECK(more_parameters("attention.values_are_keys: true") == -64 * 32);
  CHECK(more_parameters("experts.latent: 16", "layers: 1, experts: 4") ==
        2 * 64 * 16 - 4 * 3 * 160 * (64 - 16));
}

TEST_CASE("Megatron keeps an output gate and the output before it", "[part_files]") {
  CHECK(first_layer(estimate_toy("attention.output_gate: fused")).saved_bytes -
            first_layer(estimate_toy()).saved_bytes ==
        2 * Bytes{128} * 64 * 2);
}

TEST_CASE("the ends have parts, and a checkpoint holds every stream", "[part_files]") {
  CHECK(more_parameters("layer_kinds: {embedding: [norm], output: [{linear: {bias: true}}]}") ==
        64 + 64 * 64 + 64);
  CHECK(first_layer(estimate_toy("recompute: full, residual_streams: 4")).saved_bytes ==
        4 * Bytes{128} * 64 * 2);
}

TEST_CASE("a family's layer rules give each layer its kind", "[part_files]") {
  const WithShiftMixer with;
  with.folder.write("acme.yaml", "memest_family: 1\nbase: llama\n" +
                                     block_of_page("docs/data-files.md", "layer:"));
  const Estimate estimate = with.estimate_config(R"({"model_type": "acme", "hidden_size": 64,
      "num_attention_heads": 4, "num_hidden_layers": 4, "vocab_size": 100, "conv_width": 8,
      "layer_types": ["conv", "full"], "intermediate_sizes": [16, 16, 16, 32]})");
  CHECK(to_text(estimate.job["layer_pattern"]) ==
        "[shift_mixer,attention,shift_mixer,attention_2]");
  CHECK(estimate.parameters == 2 * 100 * 64 + (1 + 4 * 2 + 1) * 64 + 2 * (2 * 64 * 8 + 2 * 8) +
                                   2 * 4 * 64 * 64 + 3 * 64 * (3 * 16 + 32));
}

TEST_CASE("a derived key may not follow from itself", "[part_files]") {
  const WithShiftMixer with;
  with.folder.write("acme.yaml",
                    "memest_family: 1\nbase: llama\nread: {ffn: a}\nderived: {a: b + 1, b: a}\n");
  CHECK_THROWS_WITH(with.estimate_config(R"({"model_type": "acme"})"),
                    Contains("follows from itself"));
}

}  // namespace memest::test
