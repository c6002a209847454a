// What MemEst's users rely on beyond its walkthrough. A layer of the toy has 12288 parameters in
// attention, 30720 in its MLP and 128 in its norms, and each end has a matrix of 65536.

#include "pricing/original_names.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr std::int64_t kToyLayer = 12288 + 30720 + 128;
constexpr std::int64_t kToyEnds = 2 * 65536 + 64;

/// Stages apart by `|` and chunks by `,`, with a letter for each block.
Partition partition_from(std::string_view text) {
  Partition stages;
  for (const std::string& stage : split(text, "|")) {
    stages.emplace_back();
    for (const std::string& letters : split(stage, ",")) {
      std::vector<LayerType>& chunk = stages.back().emplace_back();
      for (const char letter : letters)
        chunk.push_back(static_cast<LayerType>(std::string_view("ENSFO").find(letter)));
    }
  }
  return stages;
}

std::string letters_of(const Estimate& estimate) {
  Words stages;
  for (const StageEstimate& stage : estimate.stages) {
    Words chunks(stage.chunks.size());
    for (const LayerEstimate& layer : stage.layer_log)
      chunks[layer.chunk] += std::string_view("ENSFO")[static_cast<std::size_t>(layer.type)];
    stages.push_back(join(chunks, ","));
  }
  return join(stages, "|");
}

Evaluator with_evaluator_file(const std::string& fields, const std::string& file) {
  return {{.log_level = 0}, Value::List{parse(file), toy_job(fields)}};
}

}  // namespace

TEST_CASE("a hand-made partition is priced as it is written", "[original_api]") {
  const auto [fields, text] = GENERATE(table<std::string, std::string>({
      {"layers: 4, pp: 2, m: 4, recompute: full, offset: [-1, 1]", "ENSF|NO"},
      {"layers: 4, pp: 2, m: 4, vpp: 2", "EF,N|S,FO"},
      {"layers: 4, pp: 2, m: 4, schedule: zero_bubble_v", "EF,NO|S,F"},
      {"layers: 4, pp: 2, m: 4, schedule: zero_bubble_v", "EF,N|S,FO"},
      {"layers: 3, mtp_layers: 1, pp: 2, m: 4", "ENN|FESO"},
  }));
  Evaluator evaluator = toy(fields);
  const Bytes before = evaluator.estimate_peak();
  evaluator.set_partition(partition_from(text));
  CHECK(letters_of(evaluator.estimate()) == text);
  evaluator.set_partition({});
  CHECK(evaluator.estimate_peak() == before);
}

TEST_CASE("a partition that is not the whole model says so", "[original_api]") {
  Evaluator evaluator = toy("layers: 4, pp: 2, m: 4");
  evaluator.set_partition(partition_from("N|NN"));
  CHECK(evaluator.estimate().parameters == 3 * kToyLayer);
  CHECK(evaluator.static_mem_stage(1) == 2 * kToyLayer * 18);
  CHECK_THAT(join(evaluator.estimate().warnings), Contains("has 3 layers, but the model has 4") &&
                                                      Contains("no embedding") &&
                                                      Contains("no output layer"));
  CHECK_THROWS_WITH(evaluator.set_partition(partition_from("ENO")), Contains("pp is 2"));
  CHECK_THROWS_WITH(evaluator.set_partition(partition_from("EN,N|NO")), Contains("vpp is 1"));
  CHECK_THROWS_WITH(evaluator.set_partition(partition_from("E|O")), Contains("no body layer"));
  CHECK_THROWS_WITH(evaluator.set_partition(partition_from("EN|ENO")), Contains("more than one"));
  CHECK(letters_of(evaluator.estimate()) == "N|NN");
}

TEST_CASE("each of MemEst's names gives back memest's own formula", "[original_api]") {
  const std::string runtime = GENERATE("megatron", "mindspore", "transformers");
  const std::string fields =
      "layers: 4, experts: 4, dense_layers: 1, shared_experts: 1, dp: 2, ep: 2, tp: 2, cp: 2, "
      "sequence_parallel: true, sharding: zero3, full_recompute: 2, runtime: " +
      runtime;
  const Estimate plain = estimate_toy(fields);
  EvaluatorOptions options;
  for (const OriginalName& original : all_original_names()) {
    if (original.slot() == Slot::micro_factor) continue;
    for (const std::string& target : split(original.targets)) {
      options.formulas.emplace_back(target, "7");
      options.formulas.emplace_back(target, original.name);
    }
  }
  const Estimate named = estimate_toy(fields, options);
  CHECK(named.stages[0].breakdown == plain.stages[0].breakdown);
  CHECK(named.required_bytes == plain.required_bytes);
  CHECK(named.unmodelled == plain.unmodelled);
}

TEST_CASE("such a name may stand in another slot of its kind", "[original_api]") {
  CHECK(estimate_toy("formulas: {ffn.params: num_params_attn}").parameters ==
        kToyEnds + 2 * (2 * 12288 + 128));
  CHECK_THROWS_WITH(estimate_toy("formulas: {attn.qkv: num_params_attn}"),
                    Contains("another kind of slot"));
  CHECK_THROWS_WITH(estimate_toy("formulas: {flops.router: pp_gpipe_micro_factor}"),
                    Contains("another kind of slot"));
  CHECK_THROWS_WITH(estimate_toy("formulas: {attn.params: num_params_atn}"),
                    Contains("did you mean 'num_params_attn'"));
}

TEST_CASE("a schedule's name is its closed form, under any schedule", "[original_api]") {
  const auto in_flight = [](const std::string& name, const std::string& fields = "") {
    return by_stage(estimate_toy("layers: 4, pp: 4, m: 8, formulas: {schedule.micro_factor: " +
                                 name + "}" + fields),
                    &StageEstimate::in_flight);
  };
  CHECK(in_flight("pp_gpipe_micro_factor") == std::vector{4, 4, 4, 4});
  CHECK(in_flight("pp_1f1b_micro_factor", ", schedule: gpipe") == std::vector{4, 3, 2, 1});
  CHECK(in_flight("pp_dualpipe_v_micro_factor") == std::vector{7, 6, 5, 4});
  CHECK(in_flight("pp_seq1f1b_micro_factor", ", schedule: seqpipe, seq_split: 2") ==
        std::vector{5, 4, 3, 2});
}

TEST_CASE("a runtime's file can name its base's formula so", "[original_api]") {
  const Folder folder;
  folder.write("acme.yaml",
               "{memest_runtime: 1, base: megatron, slots: {attn.params: num_params_attn}}");
  CHECK(estimate_toy("runtime: acme", {.hooks_dirs = {folder.path()}}).parameters ==
        kToyEnds + 2 * kToyLayer);
}

TEST_CASE("an evaluator file binds what it names, and leaves the rest", "[original_api]") {
  Evaluator evaluator = with_evaluator_file("layers: 4, pp: 2, m: 4, full_recompute: [1, 0]", R"(
nodes_mem_comp:
  head: {name: EMBEDDING_LAYER, num_param_fun: 100, stat_fun: {p: stat_embed_p, os: 0, grad: 50}}
  body:
    - {name: NOT_REC_LAYER, dyn_fun: {activation: 1000, comm: 0}}
    - {name: FULL_REC_LAYER, dyn_fun: {activation: 10, comm: {dp: 3, tp: 4}}}
base_arch_mem_comp:
  attention: {num_param_fun: 64, qvk: 0}
pp_sched: [{name: mine, fun: 3}]
default_pp_sched: mine
passes: {dropless_tok_factor: 2}
comm_expr: dp + tp
)");
  CHECK(evaluator.estimate().parameters == 100 + 4 * (64 + 30720 + 128) + 65536 + 64);
  CHECK(evaluator.static_mem_layer(LayerType::embedding, 0) == std::vector<Bytes>{2 * 100 + 50});
  CHECK(evaluator.dynamic_mem_layer(LayerType::no_recompute, 1) == std::vector<Bytes>{3000});
  CHECK(evaluator.dynamic_mem_layer(LayerType::full_recompute, 0) == std::vector<Bytes>{30 + 7});
  CHECK(evaluator.get("dropless_tok_factor") == 2);
  CHECK_THAT(join(evaluator.estimate().warnings), Contains("did you mean 'qkv'"));
  CHECK(Evaluator({.log_level = 0}, evaluator.estimate().job).estimate_peak() ==
        evaluator.estimate_peak());

  evaluator.load_hook("hook", [](Evaluator& e) { e.set_head_eval_fun({{"stat", 8.0}}); });
  CHECK(evaluator.static_mem_layer(LayerType::embedding, 0) == std::vector<Bytes>{8});
}

TEST_CASE("a fault in an evaluator file is named with its line", "[original_api]") {
  const auto [file, cause] = GENERATE(table<std::string, std::string>({
      {"nodes_mem_comp: {body: [{name: OUTPUT_LAYER}]}", "name cannot be"},
      {"nodes_mem_comp: {head: {stat_fun: 3}}", "stat_fun must be a mapping of p, os, grad"},
      {"base_arch_mem_comp: {norm: {activation: [1]}}", "a number or a formula's name"},
      {"base_arch_mem_comp: {norm: {activation: norm_activation}}", "'norm_activations'"},
      {"pp_sched: [{fun: 1}]", "needs a schedule's name"},
      {"trace_fun: layer_activs", "did you mean 'layer_activ'"},
      {"default_pp_sched: mine", "schedule cannot be 'mine'"},
  }));
  const auto estimate = [&text = file] { with_evaluator_file("", text).estimate(); };
  CHECK_THROWS_WITH(estimate(), Contains("text:1") && Contains(cause));
}

TEST_CASE("the program takes an evaluator file, and traces by MemEst's names", "[original_api]") {
  const Folder folder;
  const std::string job = folder.write("job.yaml", to_text(toy_job()));
  const std::string file = folder.write(
      "eval.yaml", "base_arch_mem_comp: {norm: {num_param_fun: 0}}\ntrace_fun: num_params_ffn");
  const Finished run = run_memest({"run", job, file, "--json", "--format", "memest"});
  CHECK(parse(run.out)["parameters"] == kToyEnds + 2 * (kToyLayer - 128));
  CHECK_THAT(run.err, Contains("num_params_ffn: ffn.params in layer 0"));
  CHECK_THAT(run_memest({"run", job, "--trace", "pp_1f1b_micro_factor"}).err,
             Contains("stage 0, chunk 0, by the schedule 1f1b: 1"));
  CHECK(run_memest({"run", job, "--formula", "schedule.micro_factor@mine=1"}).status == 2);
}

TEST_CASE("a stand-in replaces a formula wherever that is bound", "[original_api]") {
  Evaluator evaluator = toy("formulas: {norm.params: num_params_attn}");
  evaluator.overwrite_eval_function("num_params_attn", 10.0);
  CHECK(evaluator.estimate().parameters == kToyEnds + 2 * (10 + 30720 + 10));
  evaluator.set_attn_eval_fun({{"num_p", 1.0}});
  CHECK(evaluator.estimate().parameters == kToyEnds + 2 * (1 + 30720 + 10));
  evaluator.overwrite_eval_function("num_params_attn", "num_params_attn");
  CHECK(evaluator.estimate().parameters == kToyEnds + 2 * (1 + 30720 + 12288));
  CHECK_THROWS_WITH(evaluator.overwrite_eval_function("attn", 1.0), Contains("num_params_attn"));
}

TEST_CASE("runs of layers have their own fields and variables", "[original_api]") {
  Evaluator evaluator = toy("layers: 4, experts: 2, moe_ffn: 10");
  evaluator.set_ccfg([](Fields& fields) {
    fields.set_variable("norms", 1.0);
    const auto dense = [](Fields& own) {
      own.set("n_exp", 1);
      own.set_variable("norms", 2.0);
    };
    fields.customize_layers({{1, dense}, {3, nullptr}});
  });
  evaluator.bind("norm.params", Callback([](Context& context) {
                   return std::any_cast<double>(context.variables().at("norms")) *
                          context.value_of("norm.params", LayerType::no_recompute).each;
                 }));
  const std::int64_t experts = 2 * 3 * 64 * 10 + 2 * 64;
  CHECK(evaluator.estimate().parameters ==
        kToyEnds + (kToyLayer + 128) + 3 * (12288 + experts + 128));

  evaluator.set_ccfg([](Fields& fields) {
    fields.customize_layers({{4, [](Fields& own) { own.set("recompute", "full"); }}});
  });
  CHECK_THROWS_WITH(evaluator.estimate(), Contains("the same for the whole job"));
}

}  // namespace memest::test
