#include "readers/document/document.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

Value toml(const std::string& text) {
  Warnings warnings;
  return parse_document({"job.toml", text}, warnings);
}

/// Llama 3's six-layer debug model, followed by `tables`.
Estimate titan(const std::string& tables, const std::string& set = "devices: 8") {
  return estimate_text("[model]\nname = 'llama3'\nflavor = 'debugmodel'\n" + tables, set);
}

Value titan_pipeline(const std::string& keys) {
  return titan("[parallelism]\npipeline_parallel_degree = 2\n" + keys).job;
}

Estimate titan_flavour(const std::string& name, const std::string& flavour,
                       const std::string& set = "devices: 8") {
  return estimate_text(fmt::format("[model]\nname = '{}'\nflavor = '{}'", name, flavour), set);
}

}  // namespace

TEST_CASE("TOML becomes a tree in file order, with lines", "[torchtitan]") {
  const Value tree = toml("# top\nz = 2_000\n[b.c]\nd = ['x', 1.5, true]\n[[a]]\ne = {f = inf}");
  CHECK(tree["z"] == 2000);
  CHECK(tree.map().front().first == "z");
  CHECK(tree["b"]["c"]["d"] == Value::List{"x", 1.5, true});
  CHECK(tree["b"]["c"]["d"].place() == "job.toml:4");
  CHECK(tree["a"].list().at(0)["e"]["f"] == "inf");
  CHECK_THROWS_WITH(toml("a = 1\nb = True"), Contains("job.toml:2: not valid TOML"));
}

TEST_CASE("TOML is told from YAML", "[torchtitan]") {
  for (const char* text : {"a = 1", "# c\n\n[job] # c\na = 1", "[[a.b]]\nc=1", "'a b'.c = 1"})
    CHECK(looks_like_toml(text));
  for (const char* text : {"", "# c", "a: b = c", "- a = 1", "[a]", "[a, b]\n# c", "[a]: 1\nb: 2",
                           "'a = b': 1", "{a: 1}", "---\na: 1"})
    CHECK_FALSE(looks_like_toml(text));
}

TEST_CASE("TOML past the limits is refused", "[torchtitan]") {
  std::string key = "a";
  for (int part = 0; part < 100000; ++part) key += ".'='";
  CHECK_THROWS_WITH(toml("b = \"\"\"x\"\"\"\"\n" + key + " = 1"),
                    Contains("job.toml:2") && Contains("limit of 64"));
  CHECK_THROWS_WITH(toml("[" + key + "]\nb = 1"), Contains("limit of 64"));
  CHECK_THROWS_WITH(toml("a = " + std::string(99, '[') + std::string(99, ']')),
                    Contains("limit of 64"));
  const std::string dots(99, '.');
  CHECK(toml("a = '" + dots + "' # " + dots)["a"] == dots);
}

TEST_CASE("torchtitan's defaults", "[torchtitan]") {
  const Estimate estimate = titan("");
  const Value& job = estimate.job;
  CHECK(job["runtime"] == "torchtitan");
  CHECK(job["seq"] == 2048);
  CHECK(job["global_batch"] == 64);
  CHECK(job["precision"] == "amp_bf16");
  CHECK(job["sharding"] == "fsdp");
  CHECK(job["optimizer"] == "adamw");
  REQUIRE(job["recompute_ranges"].list().size() == 3);
  CHECK(job["recompute_ranges"].list()[2]["first"] == 5);
  CHECK(estimate.unmodelled.empty());
  CHECK(estimate.warnings.empty());
  CHECK_THROWS_WITH(titan("", ""), Contains("--devices"));
}

TEST_CASE("torchtitan's flavours", "[torchtitan]") {
  // 2 x 2048 x 256 + 256, and six layers of 4 x 256^2 + 3 x 256 x 768 + 2 x 256.
  CHECK(titan("").parameters == 6163712);
  const Value table = load_config("torchtitan_flavours.yaml");
  for (const auto& [name, model] : table["models"].map()) {
    for (const auto& [flavour, sizes] : model["flavours"].map())
      CHECK_NOTHROW(titan_flavour(name, flavour, "devices: 8, vocab: 1024"));
  }
  CHECK(titan_flavour("deepseek_v3", "16B").job["mtp_layers"] == 0);
  CHECK_THROWS_WITH(titan_flavour("llama2", "7B"), Contains("tokenizer"));
  CHECK_THROWS_WITH(titan_flavour("qwen", "8B"), Contains("did you mean 'qwen3'"));
  CHECK_THROWS_WITH(titan_flavour("llama3", "406B"), Contains("did you mean '405B'"));
  const Folder folder;
  const Words files = {folder.write("model", to_text(toy_job())),
                       folder.write("job", "[model]\nname = 'mine'\nflavor = 'tiny'")};
  Evaluator both({.files = files, .set = parse("devices: 2").map(), .log_level = 0});
  CHECK(both.estimate().job["hidden"] == 64);
}

TEST_CASE("torchtitan's data parallelism", "[torchtitan]") {
  const std::string replicas = "[parallelism]\ndata_parallel_replicate_degree = 2\n";
  const Estimate stated = titan(replicas + "data_parallel_shard_degree = 4", "");
  CHECK(stated.job["devices"] == 8);
  CHECK(stated.job["dp_shard"] == 4);
  CHECK(titan(replicas).peak_bytes == stated.peak_bytes);
  CHECK(titan(replicas + "data_parallel_shard_degree = 1", "").job["sharding"] == "none");
  CHECK_THROWS_WITH(titan(replicas + "data_parallel_shard_degree = -2"), Contains("input:6"));
  CHECK(titan("[training]\nlocal_batch_size = 2\nglobal_batch_size = 48").job["micro_batches"] ==
        3);
  CHECK(titan("[training]\nenable_cpu_offload = true").host_bytes > 0);
}

TEST_CASE("torchtitan's pipelines", "[torchtitan]") {
  const auto split = [](const std::string& keys) {
    return to_text(titan_pipeline(keys)["layers_per_chunk"]);
  };
  const Value plain = titan_pipeline("pipeline_parallel_microbatch_size = 2");
  CHECK(plain["micro_batches"] == 4);
  CHECK(plain["reshard_after_forward"] == false);
  const std::string looped = "pipeline_parallel_schedule = 'Interleaved1F1B'\n";
  CHECK(titan("[parallelism]\n" + looped).job["vpp"] == 1);
  CHECK(split(looped) == "[[1,2],[2,1]]");
  CHECK(split("pipeline_parallel_schedule = 'DualPipeV'") == "[[1,2],[1,2]]");
  CHECK(split("pipeline_parallel_last_stage_less_layers = 2") == "[[4,2]]");
  CHECK(split("pipeline_parallel_split_points = ['layers.1']") == "[[1,5]]");
  CHECK(titan_pipeline(looped + "pipeline_parallel_layers_per_stage = 1")["vpp"] == 4);
  CHECK_THROWS_WITH(split("pipeline_parallel_layers_per_stage = 3"), Contains("gives 3 chunks"));
  CHECK_THROWS_WITH(split("pipeline_parallel_microbatch_size = 3"), Contains("not a multiple"));
  CHECK_THROWS_WITH(split("pipeline_parallel_schedule = 'GPip'"), Contains("'GPipe'"));
}

TEST_CASE("torchtitan's checkpointing", "[torchtitan]") {
  const auto job = [](const std::string& key) {
    return titan("[activation_checkpoint]\n" + key).job;
  };
  CHECK(job("mode = 'none'")["recompute"] == "none");
  CHECK(job("mode = 'none'")["recompute_ranges"].list().empty());
  CHECK(job("mode = 'full'")["recompute"] == "full");
  CHECK(job("selective_ac_option = 'op'")["recompute_ops"] == Value::List{"all_but_matmuls"});
  CHECK(job("selective_ac_option = '4'")["recompute_ranges"].list().size() == 1);
  CHECK_THROWS_WITH(job("selective_ac_option = 'ops'"), Contains("or a number"));
}

TEST_CASE("torchtitan's layout of 2024", "[torchtitan]") {
  const Value job = titan(
                        "[training]\nbatch_size = 6\ntensor_parallel_degree = 2\n"
                        "[experimental]\npipeline_parallel_degree = 2")
                        .job;
  CHECK(job["dp"] == 2);
  CHECK(job["micro_batch"] == 3);
  CHECK(job["fused_norm"] == false);
  CHECK(job["repeat_kv"] == true);
  CHECK(job["optimizer"] == "adamw_foreach");
}

TEST_CASE("what is not priced in a torchtitan file is listed", "[torchtitan]") {
  const Estimate loss = titan("[compile]\nenable = true\ncomponents = ['loss']");
  CHECK(loss.job["loss"] == "compiled");
  CHECK(loss.unmodelled.empty());
  const Estimate rest = titan(
      "converters = ['float8']\n[compile]\nenable = true\n"
      "[activation_checkpoint]\nmode = 'memory_budget'\n[training]\nnew = 1");
  CHECK_THAT(join(rest.unmodelled),
             Contains("float8") && Contains("torch.compile") && Contains("memory_budget"));
  CHECK_THAT(join(rest.warnings), Contains("'new'"));
}

}  // namespace memest::test
