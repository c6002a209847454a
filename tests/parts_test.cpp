// Layers as lists of parts. The toy model has 128 tokens, hidden 64, and two bytes an element.

#include "support/support.hpp"

namespace memest::test {
namespace {

const EvaluatorOptions& with_vendor() {
  static const EvaluatorOptions options{.hooks_dirs = {build_path("tests/plugins/vendor")}};
  return options;
}

const LayerEstimate& layer_of(const Estimate& estimate, int layer) {
  return estimate.stages[0].layer_log.at(1 + layer);
}

}  // namespace

TEST_CASE("a pattern gives each layer its own parts", "[parts]") {
  const Estimate estimate = estimate_toy("layers: 3, layer_pattern: [attention, mlp, dense]");
  constexpr Bytes attention = Bytes{64} * (64 + 32 + 32 + 64) + 64;
  constexpr Bytes mlp = Bytes{3} * 64 * 160 + 64;
  CHECK(layer_of(estimate, 0).parameters == attention);
  CHECK(layer_of(estimate, 1).parameters == mlp);
  CHECK(layer_of(estimate, 2).parameters == attention + mlp);
  CHECK(layer_of(estimate, 1).kind == "mlp");
  // The norm's input and statistics, its output, and the MLP's three inner tensors.
  CHECK(layer_of(estimate, 1).saved_bytes == Bytes{128} * (2 * 64 + 4 + 2 * 64 + 2 * 3 * 160));
  CHECK(layer_of(estimate, 1).flops == 2.0 * 128 * 3 * 64 * 160);
  CHECK(layer_of(estimate, 0).saved_bytes + layer_of(estimate, 1).saved_bytes ==
        layer_of(estimate, 2).saved_bytes);
}

TEST_CASE("kinds may differ in their sizes, and a saved job keeps them", "[parts]") {
  const Estimate estimate = estimate_toy(
      "layer_pattern: [dense, wide], layer_kinds: {wide: {parts: [norm, mlp, norm, mlp], ffn: "
      "320}}");
  CHECK(layer_of(estimate, 1).parameters == 2 * (Bytes{3} * 64 * 320 + 64));
  CHECK(Evaluator({}, estimate.job).estimate().peak_bytes == estimate.peak_bytes);
  const Estimate fewer_heads =
      estimate_toy("layer_pattern: [dense, few], layer_kinds: {few: {heads: 2}}");
  CHECK(layer_of(fewer_heads, 1).parameters - layer_of(fewer_heads, 0).parameters ==
        Bytes{64} * 64);
}

TEST_CASE("a model needs only the fields of its parts", "[parts]") {
  CHECK(estimate_toy("heads: null, kv_heads: null, layer_pattern: [mlp]").stages.size() == 1);
  CHECK_THROWS_WITH(estimate_toy("heads: null, layer_pattern: [mlp, attention]"),
                    Contains("lacks heads"));
}

TEST_CASE("a wrong pattern names the word and a remedy", "[parts]") {
  CHECK_THROWS_WITH(estimate_toy("layer_pattern: [atention]"),
                    Contains("did you mean 'attention'?"));
  CHECK_THROWS_WITH(estimate_toy("layer_pattern: [a], layer_kinds: {a: [norm, mpl]}"),
                    Contains("'mpl'"));
  CHECK_THROWS_WITH(estimate_toy("layer_kinds: {a: {tp: 2}}"), Contains("the whole job"));
  CHECK_THROWS_WITH(estimate_toy("layer_pattern: [a], layer_kinds: {a: {fnn: 2}}"),
                    Contains("'fnn'"));
  CHECK_THROWS_WITH(estimate_toy("layer_pattern: [moe]"), Contains("state experts"));
}

TEST_CASE("a plugin's part is priced as the built-in part of the same operations", "[parts]") {
  const std::string runtime = GENERATE("megatron", "mindspore", "transformers", "torchtitan");
  const std::string setting = GENERATE(
      "seq: 128", "tp: 2, sequence_parallel: true", "attention: eager", "optimizer: adafactor",
      "cp: 2", "recompute: full", "lora_rank: 4, lora_targets: [all_linear], quantize: nf4",
      "recompute: selective, recompute_ops: [mlp, core_attn]");
  CAPTURE(runtime, setting);
  const std::string job = fmt::format(
      "runtime: {}, fused_qkv: false, fused_gate: false, device: H100, {}", runtime, setting);
  const Estimate builtin = estimate_toy(job);
  const Estimate twin = estimate_toy(
      job + ", layer_pattern: [twin], layer_kinds: {twin: [norm, twin_attention, norm, twin_mlp]}",
      with_vendor());
  CHECK(twin.parameters == builtin.parameters);
  CHECK(twin.stages[0].saved_bytes == builtin.stages[0].saved_bytes);
  CHECK(twin.stages[0].resident_bytes == builtin.stages[0].resident_bytes);
  CHECK(twin.peak_bytes == builtin.peak_bytes);
  CHECK(*twin.step_seconds == Approx(*builtin.step_seconds));
}

TEST_CASE("what tp must divide follows from the operations", "[parts]") {
  CHECK_THROWS_WITH(estimate_toy("layer_pattern: [mute], tp: 4", with_vendor()),
                    Contains("does not divide the heads of 'mute scan' (6)"));
  CHECK_THAT(join(estimate_toy("layer_pattern: [twin_mlp], tp: 3", with_vendor()).warnings),
             Contains("tp does not divide a matrix"));
  CHECK_THAT(join(estimate_toy("ffn: 161, tp: 2").warnings),
             Contains("tp does not divide the MLP"));
}

TEST_CASE("an operation that nothing prices is listed", "[parts]") {
  CHECK_THAT(join(estimate_toy("layer_pattern: [mute]", with_vendor()).unmodelled),
             Contains("'mute scan'"));
}

TEST_CASE("a formula can be bound to one part", "[parts]") {
  const std::string job = "layer_pattern: [both], layer_kinds: {both: [twin_attention, twin_mlp]}";
  const Estimate estimate =
      estimate_toy(job + ", formulas: {part.params@twin_mlp: 5}", with_vendor());
  CHECK(layer_of(estimate, 0).parameters == Bytes{64} * 192 + 5);
}

TEST_CASE("latent attention joins its rotated parts whatever the model's name", "[parts]") {
  std::string trace;
  EvaluatorOptions options{.trace = "attn.qkv",
                           .log = [&](const std::string& text, bool) { trace += text; }};
  estimate_toy("kv_lora_rank: 16, qk_nope_head_dim: 8, qk_rope_head_dim: 4, v_head_dim: 6",
               options);
  CHECK_THAT(trace, Contains(fmt::format(" {}  queries before rotation", 128 * 4 * (8 + 4) * 2)));
}

}  // namespace memest::test
