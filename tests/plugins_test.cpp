#include "support/support.hpp"

namespace memest::test {
namespace {

std::string plugin_folder(const std::string& name) { return build_path("tests/plugins/" + name); }

Estimate probed(const std::string& fields, EvaluatorOptions options = {}) {
  options.hooks_dirs.insert(options.hooks_dirs.begin(), plugin_folder("probe"));
  return estimate_toy("name: Probe_Model, " + fields, std::move(options));
}

Bytes saved_by_layer(const Estimate& estimate, int layer = 0) {
  return estimate.stages[0].layer_log.at(1 + layer).saved_bytes;
}

}  // namespace

TEST_CASE("the bundled plugins apply to their test cases, and the template changes nothing",
          "[plugins]") {
  const std::string id = GENERATE("mixtral", "deepseek3");
  const Words files = {source_path("test_cases/" + id + "/default.yaml")};
  const Estimate hooked = Evaluator(EvaluatorOptions{.files = files}).estimate();
  REQUIRE(hooked.hooks.size() == 1);
  CHECK(hooked.hooks[0].id == id);
  CHECK(!hooked.hooks[0].fields.empty());
  CHECK(!hooked.hooks[0].slots.empty());
  CHECK(Evaluator(EvaluatorOptions{.files = files, .hooks = {"template"}}).estimate_peak() ==
        hooked.peak_bytes);
}

TEST_CASE("names match exactly, but for case and punctuation", "[plugins]") {
  CHECK(estimate_toy("name: DeepSeek-V3").hooks.size() == 1);
  CHECK(estimate_toy("model_type: mixtral").hooks.size() == 1);
  CHECK(estimate_toy("name: deepseek3, model_type: mixtral").hooks.size() == 1);
  CHECK(estimate_toy("name: my-mixtral").hooks.empty());
  CHECK_THROWS_WITH(estimate_toy("", {.hooks = {"mixtrel"}}), Contains("did you mean 'mixtral'?"));
}

TEST_CASE("a formula can pass, scale the one below, or measure another", "[plugins]") {
  const Bytes plain = saved_by_layer(estimate_toy());
  constexpr Bytes mlp = Bytes{128} * (64 + 3 * 160) * 2;
  CHECK(saved_by_layer(probed("probe_mode: 0")) == plain);
  CHECK(saved_by_layer(probed("probe_mode: 1")) == plain + mlp);
  CHECK(saved_by_layer(probed("probe_mode: 5")) == plain - mlp + Bytes{128} * 64 * 2);
}

TEST_CASE("a formula that asks where it stands is run for each place", "[plugins]") {
  const Estimate by_layer = probed("probe_mode: 4");
  CHECK(saved_by_layer(by_layer, 1) - saved_by_layer(by_layer, 0) == 1000);
  const Estimate squared = probed("probe_mode: 2, pp: 2, m: 4");
  CHECK(tensor(squared.stages[0], "squared") == 4000);
  CHECK(tensor(squared.stages[1], "squared") == 1000);
}

TEST_CASE("temporaries in a row are alive together", "[plugins]") {
  const StageEstimate stage = probed("probe_mode: 12").stages[0];
  CHECK(stage.tensors[0].name == "second");
  CHECK(stage.tensors[0].hook == "probe");
  CHECK(stage.tensors[1].name == "first");
  CHECK(tensor(stage, "third") == 0);
}

TEST_CASE("a bad answer names plugin, slot and layer, and never falls back", "[plugins]") {
  const auto [mode, words] = GENERATE(table<int, const char*>({{3, "counts twice"},
                                                               {6, "NaN"},
                                                               {7, "is -1"},
                                                               {9, "mode 9 throws"},
                                                               {10, "123456"},
                                                               {11, "without end"}}));
  const std::string fields = "probe_mode: " + std::to_string(mode);
  CHECK_THROWS_AS(probed(fields), PluginError);
  CHECK_THROWS_WITH(probed(fields),
                    Contains("probe.so: ffn.activations in layer 0") && Contains(words));
}

TEST_CASE("a rejected strategy is the user's error", "[plugins]") {
  CHECK_THROWS_AS(probed("probe_mode: 8"), InputError);
  CHECK_THROWS_WITH(probed("probe_mode: 8"), Contains("mode 8 is not supported"));
}

TEST_CASE("customizers start from the input each time", "[plugins]") {
  Evaluator evaluator =
      toy("name: probe-model, probe_ffn_scale: 2", {.hooks_dirs = {plugin_folder("probe")}});
  evaluator.set_strategy({{"tp", 2}});
  evaluator.set_strategy({{"tp", 1}});
  CHECK(evaluator.get("ffn") == 320);
  evaluator.set_config(evaluator.estimate().job);
  CHECK(evaluator.get("ffn") == 320);
  CHECK(probed("probe_ffn_scale: 2", {.set = {{"ffn", 100}}}).job["ffn"] == 100);
  CHECK_THROWS_WITH(probed("probe_sets_tp: 1"), Contains("set_strategy"));
  CHECK_THROWS_WITH(probed("probe_mod: 1"), Contains("did you mean 'probe_mode'?"));
}

TEST_CASE("a plugin reads the raw config", "[plugins]") {
  const Value config = parse(
      "model: {name: probe-model, config_overrides: {hidden_size: 64, num_hidden_layers: 2, "
      "num_attention_heads: 4, intermediate_size: 160, vocab_size: 100}}\ndata: {probe_length: "
      "77}");
  CHECK(Evaluator({.hooks_dirs = {plugin_folder("probe")}}, config).get("seq") == 77);
}

TEST_CASE("a plugin adds a kind of layer and a schedule", "[plugins]") {
  const Estimate kinds = probed("layers: 4, probe_every: 2");
  CHECK(kinds.stages[0].layer_log[3].kind == "probe");
  CHECK(kinds.parameters == estimate_toy("layers: 4").parameters + 2 * (1000 - Bytes{64} * 192));
  CHECK(by_stage(probed("pp: 2, m: 6, schedule: pairs"), &StageEstimate::in_flight) ==
        std::vector{2, 2});
  CHECK_THROWS_WITH(probed("m: 3, schedule: pairs"), Contains("probe.so: schedule pairs"));
}

TEST_CASE("formulas alone can make a kind of layer", "[plugins]") {
  const std::string job = "name: acme-hybrid, layers: 8, linear_chunk: 32, ";
  const EvaluatorOptions options{.hooks_dirs = {plugin_folder("hybrid")}};
  const Estimate estimate = estimate_toy(job, options);
  CHECK(estimate.parameters == estimate_toy("layers: 8").parameters + Bytes{6} * 64 * 4);
  CHECK(tensor(estimate.stages[0], "recurrent states") == Bytes{6} * (128 / 32) * 4 * 16 * 16 * 4);
  CHECK(estimate.stages[0].layer_log[4].kind == "dense");
  CHECK_THROWS_WITH(estimate_toy(job + "cp: 2", options), Contains("no context parallelism"));
}

TEST_CASE("a plugin that claims an unknown model type makes it work", "[plugins]") {
  const Value config = parse(
      "{model_type: acme-hybrid, hidden_size: 64, num_hidden_layers: 4, num_attention_heads: 4, "
      "intermediate_size: 160, vocab_size: 100}");
  CHECK_THROWS_WITH(Evaluator({}, config).estimate(),
                    Contains("acme-hybrid") && Contains("plugin"));
  CHECK(Evaluator({.hooks_dirs = {plugin_folder("hybrid")}}, config).estimate().hooks.size() == 1);
}

TEST_CASE("precedence runs from folders over --hook to the job's formulas", "[plugins]") {
  const auto attention = [](const std::string& fields, Words hooks) {
    const Estimate estimate =
        probed("probe_every: 2, " + fields,
               {.hooks_dirs = {plugin_folder("rival")}, .hooks = std::move(hooks)});
    return estimate.parameters - estimate_toy().parameters + Bytes{64} * 192;
  };
  CHECK(attention("", {}) == 2000);
  CHECK(attention("", {"probe"}) == 1000);
  CHECK(attention("", {"probe", "rival"}) == 2000);
  CHECK(attention("formulas: {attn.params@probe: 3000}", {"probe"}) == 3000);

  const Folder both;
  for (const std::string name : {"probe", "rival"}) {
    std::filesystem::copy(plugin_folder(name) + "/" + name + ".so", both.path());
  }
  CHECK_THROWS_WITH(estimate_toy("name: probe-model", {.hooks_dirs = {both.path()}}),
                    Contains("probe.so") && Contains("rival.so") && Contains("ffn.activations"));
}

}  // namespace memest::test
