#include "cli/commands.hpp"
#include "evaluator/session.hpp"
#include "plan/plan.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kPlannedJob = R"(memest: 1
layers: 8
hidden: 256
heads: 8
kv_heads: 4
ffn: 1024
vocab: 2048
seq: 512
devices: 8
global_batch: 32
device: cpu
)";

constexpr const char* kPlannedFlags =
    "--num-layers 7 --hidden-size 256 --num-attention-heads 8 --vocab-size 2048 --seq-length 512 "
    "--bf16 --swiglu --ffn-hidden-size 1024 --micro-batch-size 1 --global-batch-size 32 ";

constexpr const char* kPlannedYaml = R"(
parallel: {enable_parallel_optimizer: True}
parallel_config: {data_parallel: 2, model_parallel: 2, pipeline_stage: 2, micro_batch_num: 8}
model:
  model_config: {type: LlamaConfig, num_layers: 8, hidden_size: 256, num_heads: 8, vocab_size: 2048,
                 seq_length: 512, use_flash_attention: True}
)";

Value answer(Words words, const Words& options = {}) {
  words.insert(words.end(), options.begin(), options.end());
  words.emplace_back("--json");
  return parse(run_command_line(words, false).output);
}

Value replayed(const std::string& file, Words options, const Value& set) {
  for (const auto& [name, value] : set.map())
    options.insert(options.end(), {"--set", name + "=" + to_text(value)});
  return answer({"run", file}, options);
}

void check_same_figures(const Value& plan, const Value& run) {
  CAPTURE(plan["set"]);
  for (const char* key : {"peak_bytes", "required_bytes", "step_seconds"})
    CHECK(plan[key] == run[key]);
}

}  // namespace

TEST_CASE("search ranks what fits, the same on any number of threads", "[search]") {
  const Folder folder;
  const std::string file = folder.write("job.yaml", kPlannedJob);
  const Words options = {"--set", "capacity=60MiB", "--cp", "1"};
  const Value found = answer({"search", file, "--top", "0", "--threads", "1"}, options);
  CHECK(found == answer({"search", file, "--top", "0", "--threads", "4"}, options));
  const Value::List& results = found["results"].list();
  REQUIRE(results.size() > 20);
  // The rest are slower tunings of those that are listed.
  CHECK(found["evaluated"].number() >=
        static_cast<double>(results.size()) + found["rejected"]["does not fit"].number());
  CHECK(std::ranges::is_sorted(results, {},
                               [](const Value& one) { return one["step_seconds"].number(); }));
  for (std::size_t index = 0; index < results.size(); index += results.size() / 10) {
    CHECK(results[index]["set"]["cp"].is_null());
    CHECK(results[index]["required_bytes"].number() <= 60 * kMiB);
    check_same_figures(results[index], replayed(file, options, results[index]["set"]));
  }
}

TEST_CASE("search tries each strategy that the framework can run", "[search]") {
  const Folder folder;
  const Words search = {"search", folder.write("job.yaml", kPlannedJob), "--set", "capacity=9GB"};
  // tp 1, 2, 4 and 8 with three modes.
  CHECK(answer(search, {"--vary", "tp,recompute"})["evaluated"] == 12);
  // Micro-batches of 1, 2 and 4, DDP or FSDP, with checkpoints or without.
  CHECK(answer(search, {"--set", "runtime=transformers"})["evaluated"] == 12);
  CHECK_THROWS_WITH(answer(search, {"--vary", "hidden"}), Contains("micro_batch"));
  CHECK_THROWS_WITH(answer(search, {"--vary", "tp", "--tp", "2"}), Contains("leave one out"));
}

TEST_CASE("search runs plugins on several threads", "[search]") {
  const Words search = {"search", source_path("test_cases/mixtral/default.yaml"), "--vary",
                        "tp,pp,ep,recompute"};
  const Value found = answer(search, {"--threads", "4"});
  CHECK(found["evaluated"].number() > 20);
  CHECK(found == answer(search, {"--threads", "1"}));
}

TEST_CASE("an engine that keeps its blocks from one vpp to the next is still right", "[search]") {
  const std::string formula = GENERATE("1000", "1000 * vpp", "1000 * micro_factor + stage");
  Evaluator evaluator = toy("layers: 12, pp: 2, micro_batches: 4, recompute: selective",
                            {.formulas = {{"attn.score", formula}}});
  const Model& model = session_of(evaluator).model();
  Engine reused(model);
  for (const int vpp : {1, 2, 3, 6, 2}) {
    Engine fresh(model);
    const Plan expected = try_plan(fresh, {{"vpp", vpp}}).value_or(Plan{});
    const Plan plan = try_plan(reused, {{"vpp", vpp}}).value_or(Plan{.peak = -1});
    CHECK(plan.peak == expected.peak);
    CHECK(plan.seconds == expected.seconds);
  }
}

TEST_CASE("max stops one step before the job no longer fits", "[search]") {
  const std::string field = GENERATE("seq", "micro_batch");
  const std::string batch = GENERATE("global_batch=128", "global_batch=null");
  const Folder folder;
  const std::string file = folder.write("job.yaml", kPlannedJob);
  const Words options = {"--set", "capacity=400MiB", "--set", batch};
  const Value found = answer({"max", field, file}, options);
  CHECK(found["required_bytes"].number() <= 400 * kMiB);
  check_same_figures(found, replayed(file, options, found["set"]));
  const Value more = Value::Map{{field, found["set"][field].number() + found["step"].number()}};
  CHECK(replayed(file, options, more)["verdict"] == "exceeds");
}

TEST_CASE("a plan needs a capacity, and exits 1 when nothing fits", "[search]") {
  const Folder folder;
  Words words = split(GENERATE("max seq", "search --vary tp", "balance"));
  words.push_back(folder.write("job.yaml", kPlannedJob));
  CHECK_THROWS_WITH(run_command_line(words, false), Contains("no capacity"));
  words.insert(words.end(), {"--set", "capacity=1GB", "--margin", "1023MiB"});
  CHECK(run_command_line(words, false).exit == Exit::does_not_fit);
}

TEST_CASE("explain names every byte, and its changes fit", "[search]") {
  const std::string file = source_path("test_cases/deepseek3/default.yaml");
  const Words options = {"--recompute", "none"};
  const Value explained = answer({"explain", file}, options);
  double bytes = 0;
  for (const Value& one : explained["tensors"].list()) bytes += one["bytes"].number();
  CHECK(bytes == answer({"run", file}, options)["peak_bytes"].number());
  CHECK_THAT(to_text(explained["changes"]), Contains("{recompute: full}"));
  for (const Value& change : explained["changes"].list()) {
    const Value run = replayed(file, options, change["set"]);
    check_same_figures(change, run);
    CHECK(run["verdict"] != "exceeds");
  }
}

TEST_CASE("Megatron flags of a plan read back to its figures", "[search]") {
  const Folder folder;
  const Words options = {"--devices", "8",
                         "--device",  "cpu",
                         "--set",     GENERATE("capacity=40MiB", "capacity=70MiB", "capacity=1GB")};
  const auto check_flags = [&](const Value& plan, const Value& paste) {
    REQUIRE(paste["format"] == "megatron");
    const std::string pasted = folder.write("pasted.args", kPlannedFlags + paste["text"].text());
    check_same_figures(plan, answer({"run", pasted}, options));
  };
  const Value found = answer({"search", folder.write("job.args", kPlannedFlags)}, options);
  check_flags(found["results"].list().at(0), found["paste"]);
  const std::string split_up = std::string(kPlannedFlags) +
                               "--pipeline-model-parallel-size 4 --tensor-model-parallel-size 2";
  const Value balanced = answer({"balance", folder.write("job.args", split_up)}, options);
  const Value& plan = balanced["expressible"].is_null() ? balanced : balanced["expressible"];
  if (balanced["fits"] == true) check_flags(plan, plan["paste"]);
}

TEST_CASE("MindFormers YAML of a plan reads back to its figures", "[search]") {
  const Folder folder;
  const std::string file = folder.write("job.yaml", kPlannedYaml);
  const Words options = {"--device", "cpu", "--set",
                         GENERATE("capacity=45MiB", "capacity=60MiB", "capacity=1GB")};
  const auto check_yaml = [&](const Value& plan, const Value& paste) {
    REQUIRE(paste["format"] == "mindformers");
    const std::string pasted =
        folder.write("pasted.yaml", "base_config: job.yaml\n" + paste["text"].text());
    check_same_figures(plan, answer({"run", pasted}, options));
  };
  const Value found = answer({"search", file}, options);
  check_yaml(found["results"].list().at(0), found["paste"]);
  const Value balanced = answer({"balance", file}, options);
  check_yaml(balanced, balanced["paste"]);
}

TEST_CASE("a plan keeps MindFormers' sequence split only in a pipeline", "[search]") {
  const Folder folder;
  folder.write("base.yaml", kPlannedYaml);
  const std::string file = folder.write("job.yaml", R"(base_config: base.yaml
parallel: {pipeline_config: {pipeline_interleave: True, pipeline_scheduler: seqpipe}}
parallel_config: {seq_split_num: 2}
)");
  const Words options = {"--device", "cpu", "--set", "capacity=1GB"};
  const Value found = answer({"search", file, "--vpp", "1", "--pp", GENERATE("1", "2")}, options);
  const Value searched = answer({"search", file, "--vary", "pp", "--top", "0"}, options);
  for (const Value& plan : searched["results"].list())
    CHECK((plan["set"]["seq_split"] == 1) == (plan["set"]["pp"] == 1));
  const std::string pasted =
      folder.write("pasted.yaml", "base_config: job.yaml\n" + found["paste"]["text"].text());
  check_same_figures(found["results"].list().at(0), answer({"run", pasted}, options));
}

TEST_CASE("a pasted plan respects the script's other flags and the options", "[search]") {
  const Folder folder;
  const auto search = [&](const std::string& flags, const std::string& options) {
    return answer({"search", folder.write("job.args", kPlannedFlags + flags), "--top", "0"},
                  split("--devices 8 --device cpu --set capacity=1GB " + options));
  };
  const Value sharded = search("--use-torch-fsdp2", "--seq 256");
  for (const Value& plan : sharded["results"].list()) CHECK(plan["set"]["pp"] == 1);
  CHECK_THAT(sharded["paste"]["text"].text(), !Contains("distributed-optimizer"));
  CHECK(to_text(sharded["paste"]["assumes"]) == "{seq: 256}");

  const Value plain = search(
      "--tensor-model-parallel-size 2 --sequence-parallel --tp-comm-overlap "
      "--use-distributed-optimizer --overlap-param-gather",
      "--tp 1 --set sharding=none");
  CHECK_THAT(to_text(plain["paste"]["remove"]),
             Contains("--tp-comm-overlap") && Contains("--overlap-param-gather"));
  CHECK(plain["paste"]["assumes"].map().empty());
}

TEST_CASE("max proposes only what the framework can run", "[search]") {
  const Folder folder;
  const auto largest = [&](const char* field, const std::string& options) {
    return answer({"max", field, folder.write("job.yaml", kPlannedJob), "--set", "capacity=99GB"},
                  split(options))["set"][field];
  };
  CHECK(largest("seq", "--set learned_positions=1024") == 1024);
  // Each of two ranks has 16 sequences, and four interleaved stages need four micro-batches.
  CHECK(largest("micro_batch", "--pp 4 --vpp 2") == 4);
  const Words search = {
      "search", folder.path("job.yaml"), "--set", "capacity=1GB", "--tp", "4", "--set", "ffn=1022"};
  CHECK_THAT(run_command_line(search, false).output, Contains("No strategy can run"));
}

TEST_CASE("run writes its plots, but never over an input", "[search]") {
  const Folder folder;
  const std::string file = folder.write("job.yaml", kPlannedJob);
  run_command_line({"run", file, "--plot", folder.path("a.svg"), "--html", folder.path("a.html")},
                   false);
  CHECK_THAT(read_text(folder.path("a.svg")), Contains("</svg>"));
  CHECK_THAT(read_text(folder.path("a.html")), Contains("</html>"));
  CHECK_THROWS_WITH(run_command_line({"run", file, "--plot", file}, false), Contains("overwrite"));
  CHECK(read_text(file) == kPlannedJob);
}

}  // namespace memest::test
