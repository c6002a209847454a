// From the peak to the verdict: the pool's slack by cause, and what counts as fitting.

#include "support/support.hpp"

namespace memest::test {
namespace {
namespace verdict {

/// The toy's pool less its peak, under a runtime whose slack has only these causes.
Bytes slack(const std::string& causes, const std::string& fields) {
  const Folder folder;
  folder.write("lean.yaml",
               "memest_runtime: 1\nbase: megatron\nexpert_imbalance: 0\npool_slack: {peak: 0, "
               "uneven_rows: 0, largest_tensor: 0, state_buffers: 0, cp: 0, ep: 0}\n");
  folder.write("one.yaml", "memest_runtime: 1\nbase: lean\npool_slack: {" + causes + "}\n");
  const StageEstimate stage =
      estimate_toy("device: H100, runtime: one, " + fields, {.hooks_dirs = {folder.path()}})
          .stages[0];
  return stage.reserved_bytes - stage.peak_bytes;
}

Finished run_with(Bytes capacity, const Words& more) {
  Words words = {more.front()};
  if (more.front() == "max") words.emplace_back("seq");
  words.insert(words.end(), {source_path("test_cases/llama3/default.yaml"), "--json", "--set",
                             fmt::format("capacity={}", capacity)});
  words.insert(words.end(), more.begin() + 1, more.end());
  return run_memest(words);
}

Value report(Bytes capacity, const Words& more = {"run"}) {
  return parse(run_with(capacity, more).out);
}

Bytes bytes(const Value& value) { return static_cast<Bytes>(to_number(value).value_or(-1)); }

}  // namespace verdict
}  // namespace

TEST_CASE("each cause of slack follows the size that it is named for", "[verdict]") {
  using verdict::slack;
  constexpr Bytes kTokens = 128;
  CHECK(slack("largest_tensor: 1", "") == kTokens * 1024 * 4);  // the fp32 logits
  // Two layers, each of which scatters two whole streams.
  CHECK(slack("tp: 1", "tp: 2, sequence_parallel: true") == kTokens * 64 * 2 * 2 * 2);
  CHECK(slack("tp: 1", "tp: 2") == 0);
  // A rank's 32 tokens, with two heads of keys and of values, go to three others.
  CHECK(slack("cp: 1", "cp: 4") == Bytes{32} * 2 * (16 + 16) * 2 * 3 * 2);
  CHECK(slack("ep: 1", "experts: 4, top_k: 2, dp: 2, ep: 2") == kTokens * 2 * 64 * 2 * 2);
  CHECK(slack("ep: 1", "experts: 4, top_k: 2, dp: 2") == 0);
  CHECK(slack("small_blocks: 1MiB", "") == 1 << 20);
}

TEST_CASE("expandable segments cap the slack, and never add to it", "[verdict]") {
  const Bytes peak = estimate_toy("device: H100").peak_bytes;
  const Bytes capped =
      verdict::slack("small_blocks: 1GiB, expandable: 0.25", "allocator: expandable");
  CHECK(capped == (peak + 3) / 4);
  CHECK(verdict::slack("small_blocks: 1000, expandable: 0.25", "allocator: expandable") == 1000);
  CHECK_THAT(
      join(estimate_toy("device: H100, runtime: mindspore, allocator: expandable").unmodelled),
      Contains("allocator = expandable"));
}

TEST_CASE("a job exceeds a device only where the low end of its range does", "[verdict]") {
  using namespace verdict;
  const Value roomy = report(Bytes{1} << 50);
  const Bytes low = bytes(roomy["required_range"].list()[0]);
  const Bytes likely = bytes(roomy["required_bytes"]);
  const Bytes high = bytes(roomy["required_range"].list()[1]);
  REQUIRE((low < likely && likely < high));
  CHECK(report(high)["verdict"].text() == "fits");
  CHECK(report(high - 1)["verdict"].text() == "tight");
  CHECK(report(low)["verdict"].text() == "tight");
  CHECK(report(low - 1)["verdict"].text() == "exceeds");

  CHECK(run_with(likely, {"run", "--fit"}).status == 0);
  CHECK(run_with(likely - 1, {"run", "--fit"}).status == 1);
  CHECK(run_with(high - 1, {"run", "--fit", "--strict"}).status == 1);
  CHECK(run_with(high, {"run", "--fit", "--strict"}).status == 0);
  CHECK(run_with(high, {"run", "--strict"}).status == 2);

  SECTION("no plan is tight under --strict") {
    CHECK(report(likely, {"explain"})["changes"].list().empty());
    Value::List plans = report(likely, {"explain", "--strict"})["changes"].list();
    CHECK(!plans.empty());
    const Value found =
        report(likely, {"search", "--strict", "--vary", "tp,micro_batch,recompute"});
    plans.insert(plans.end(), found["results"].list().begin(), found["results"].list().end());
    plans.push_back(report(likely, {"max", "--strict"}));
    plans.push_back(report(likely, {"balance", "--strict"}));
    for (const Value& plan : plans) {
      Words words = {"run"};
      for (const auto& [name, value] : plan["set"].map())
        words.insert(words.end(), {"--set", name + "=" + to_text(value)});
      CHECK(report(likely, words)["verdict"].text() == "fits");
    }
  }
}

TEST_CASE("the named overheads add up to what lies between the peak and the need", "[verdict]") {
  const Value result = verdict::report(Bytes{80} << 30);
  for (const Value& stage : result["stages"].list()) {
    Bytes total = verdict::bytes(stage["peak_bytes"]);
    for (const auto& [name, part] : stage["overhead"].map()) total += verdict::bytes(part);
    CHECK(total == verdict::bytes(stage["required_bytes"]));
  }
}

TEST_CASE("a node's host holds what all its devices offload", "[verdict]") {
  const Folder folder;
  const auto run = [&](const std::string& fields) {
    const std::string job =
        folder.write("job.yaml", to_text(toy_job("offload_optimizer: true, " + fields)));
    return parse(run_memest({"run", job, "--json"}).out);
  };
  using verdict::bytes;
  const Value wide = run("device: H100, dp: 32");
  CHECK(bytes(wide["node_host_bytes"]) == 8 * bytes(wide["host_bytes"]));
  const Value rack = run("device: GB200, dp: 32");
  CHECK(bytes(rack["node_host_bytes"]) == 4 * bytes(rack["host_bytes"]));
  const Value piped = run("device: H100, dp: 2, pp: 2, layers: 3");
  const Value::List& stages = piped["stages"].list();
  CHECK(bytes(piped["node_host_bytes"]) ==
        2 * (bytes(stages[0]["host_bytes"]) + bytes(stages[1]["host_bytes"])));
}

}  // namespace memest::test
