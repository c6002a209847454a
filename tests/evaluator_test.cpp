#include <sstream>

#include "support/support.hpp"

namespace memest::test {

TEST_CASE("mem_fit honours margin and tolerance", "[evaluator]") {
  Evaluator evaluator = toy("capacity: 1000");
  CHECK(evaluator.mem_fit(1000));
  CHECK(!evaluator.mem_fit(1001));
  CHECK(!evaluator.mem_fit(950, 0, 100));
  CHECK(evaluator.mem_fit(950, 50, 100));
  CHECK_THROWS_WITH(toy().mem_fit(1), Contains("--device"));
}

TEST_CASE("a stage's layers can be asked for in any mode", "[evaluator]") {
  Evaluator evaluator = toy("layers: 4, pp: 2, m: 4, experts: 4, dense_layers: 1");
  CHECK(evaluator.dynamic_mem_layer(LayerType::full_recompute, 0) ==
        std::vector<Bytes>{Bytes{2} * 128 * 64 * 2});
  CHECK(evaluator.static_mem_layer(LayerType::no_recompute, 0).size() == 2);
  CHECK(evaluator.static_mem_layer(LayerType::embedding, 0) ==
        std::vector<Bytes>{Bytes{18} * 1024 * 64});
  CHECK(evaluator.static_mem_layer(LayerType::output, 0).empty());
  CHECK_THROWS_WITH(evaluator.static_mem_stage(2), Contains("stages 0 to 1"));
}

TEST_CASE("the balancer's input lists each group once, in MiB", "[evaluator]") {
  Evaluator evaluator = toy("layers: 6, pp: 2, seq: 16384, experts: 4, dense_layers: 2");
  const Value description = evaluator.estimate_layer_memory();
  Words summary;
  for (const Value& group : description["layers_description"].list()) {
    summary.push_back(fmt::format("{} {}", group["name"].text(), group["nb_layer"].number()));
  }
  CHECK(summary == Words{"HEAD 1", "BODY_0 2", "BODY_1 4", "TAIL 1"});
  CHECK(description["layers_description"].list()[1]["memory_recompute"] == 2);
}

TEST_CASE("a change that fails leaves the evaluator as it was", "[evaluator]") {
  Evaluator evaluator = toy();
  const Bytes before = evaluator.estimate_peak();
  CHECK_THROWS_WITH(evaluator.set_strategy({{"tp", 3}}), Contains("heads"));
  CHECK_THROWS_WITH(evaluator.set_ccfg([](Fields& fields) { fields.set("t", 2); }),
                    Contains("set_strategy"));
  CHECK_THROWS_WITH(evaluator.set_attn_eval_fun({{"qkv", 0.0}, {"score", "nonsense"}}),
                    Contains("nonsense"));
  CHECK_THROWS_WITH(evaluator.set_attn_eval_fun({{"numb_p", 0.0}}),
                    Contains("did you mean 'num_p'?"));
  CHECK_THROWS_AS(evaluator.update_config({"no-such-file"}), InputError);
  CHECK(evaluator.estimate_peak() == before);
}

TEST_CASE("MemEst's keywords bind slots and groups", "[evaluator]") {
  Evaluator evaluator = toy("full_recompute: 1");
  evaluator.set_head_eval_fun({{"stat", 0.0}});
  evaluator.set_tail_eval_fun({{"stat", Callback([](Context&) { return std::nullopt; })}});
  evaluator.set_body_eval_fun({{"dyn_activ", Callback([](Context& layer) { return layer["s"]; })}},
                              LayerType::full_recompute);
  const std::vector<LayerEstimate> log = evaluator.logs_mem_stage(0);
  CHECK(log[0].static_bytes == 0);
  CHECK(log[1].saved_bytes == 128);
  CHECK(log[2].saved_bytes > 128);
  CHECK(log[3].static_bytes == 18 * (1024 * 64 + 64));
  evaluator.set_pp_micro_factor_eval_fun("1f1b", 5.0);
  CHECK(evaluator.all_stage_micro_factors()[0][0] == 5);
  evaluator.reset_config();
  CHECK(evaluator.estimate_peak() == toy("full_recompute: 1").estimate_peak());
}

TEST_CASE("a hook in C++ runs again for each strategy, and never compounds", "[evaluator]") {
  Evaluator evaluator = toy();
  const auto hook = [](Evaluator& hooked) {
    const double tp = hooked.get("tp").number();
    hooked.set_ccfg([tp](Fields& fields) { fields.set("hff", fields["hff"] * 2 + tp); });
  };
  evaluator.load_hook("mine", hook);
  evaluator.load_hook("mine", hook);
  CHECK(evaluator.get("ffn") == 321);
  evaluator.set_strategy({{"mp", 2}});
  CHECK(evaluator.get("ffn") == 322);
  CHECK(evaluator.get_strategy()["tp"] == 2);
  evaluator.load_hook("template");
  CHECK(evaluator.get("ffn") == 160);
}

TEST_CASE("the stages print as runs of layers", "[evaluator]") {
  std::ostringstream out;
  toy("layers: 5, full_recompute: 2, selective_recompute: 1").print_stages(out);
  CHECK_THAT(out.str(), Contains("1E 2F 1S 2N 1O"));
}

TEST_CASE("the walkthrough runs, and agrees with the command line", "[evaluator]") {
  const Finished tour = run_program({build_path("bin/walkthrough"), source_path("test_cases")});
  REQUIRE(tour.status == 0);
  const Finished direct = run_memest({"run",
                                      source_path("test_cases/deepseek3/default.yaml"),
                                      "--json",
                                      "--formula",
                                      "attn.params=10*h*h",
                                      "--set",
                                      "swap_os=true",
                                      "--set",
                                      "bytes_compute=1",
                                      "--seq",
                                      "1024",
                                      "--set",
                                      "n_attMM=5",
                                      "--set",
                                      "dp=8",
                                      "--tp",
                                      "8",
                                      "--set",
                                      "m=128",
                                      "--set",
                                      "etp=1"});
  const std::string peak = to_text(parse(direct.out)["peak_bytes"]);
  CHECK_THAT(tour.out,
             Contains("customized peak bytes: " + peak) && Contains("afterwards: " + peak));
}

}  // namespace memest::test
