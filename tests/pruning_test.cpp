// A search prunes, and must still give what pricing every strategy gives.

#include "cli/commands.hpp"
#include "evaluator/session.hpp"
#include "plan/fewest.hpp"
#include "readers/document/json.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

std::string pick(std::mt19937& random, const Words& choices) {
  return choices[random() % choices.size()];
}

/// Small enough to search whole, with sizes at which both the network and the matmuls count.
std::string random_planned_job(std::mt19937& random) {
  return fmt::format(
      "layers: {}, hidden: 1024, heads: 4, kv_heads: 2, ffn: 4096, seq: {}, vocab: {}, device: {}, "
      "devices: 4, global_batch: {}, tie_embeddings: {}, {}",
      pick(random, {"3", "4", "5"}), pick(random, {"512", "4096"}), pick(random, {"1024", "65536"}),
      pick(random, {"H100", "L4", "H100-NVL"}), pick(random, {"4", "8", "96"}),
      pick(random, {"true", "false"}),
      pick(random, {"runtime: megatron", "experts: 4, top_k: 2", "runtime: torchtitan",
                    "offload_activations: true", "runtime: mindspore", "runtime: transformers",
                    "schedule: zero_bubble", "mtp_layers: 1"}));
}

/// Room for the job's state and a part of its activations, so that some strategies do not fit.
std::string tight_capacity(const std::string& fields, std::mt19937& random) {
  const auto needed = static_cast<double>(estimate_toy(fields).required_bytes);
  return fmt::format(", capacity: {:.0f}",
                     needed * (0.75 + 0.1 * static_cast<double>(random() % 5)));
}

std::vector<std::string> described(const SearchResult& result) {
  std::vector<std::string> lines;
  const auto add = [&](const Plan& plan) {
    lines.push_back(fmt::format("{} {} {}", to_text(plan.set), plan.seconds, plan.required));
  };
  for (const Plan& plan : result.plans) add(plan);
  if (result.recommended) add(*result.recommended);
  if (result.plans.empty()) lines.push_back(fmt::format("needs {}", result.least_required));
  return lines;
}

/// Returns how many strategies were pruned.
Count check_against_exhaustive(Evaluator evaluator) {
  const Engine& base = session_of(evaluator).engine();
  SearchOptions options{.vary = varied_fields(base.model(), {}),
                        .budget = budget_of(base.job()),
                        .top = 10,
                        .recommends = true};
  const SearchResult alone = search(base, options);
  options.threads = 3;
  const SearchResult threaded = search(base, options);
  options.prunes = false;
  const SearchResult whole = search(base, options);
  CHECK(whole.pruned == 0);
  CHECK(described(alone) == described(whole));
  CHECK(described(threaded) == described(whole));
  CHECK(threaded.pruned == alone.pruned);
  return alone.pruned;
}

Value planned(const std::string& command, const std::string& fields, const Words& options = {}) {
  const Folder folder;
  Words words = split(command);
  words.insert(words.end(), {folder.write("job.json", to_json(toy_job(fields))), "--json"});
  words.insert(words.end(), options.begin(), options.end());
  return parse(run_command_line(words, false).output);
}

}  // namespace

TEST_CASE("the pruned search's best ten are the exhaustive one's", "[pruning]") {
  std::mt19937 random(15);
  Count pruned = 0;
  for (int round = 0; round < 16; ++round) {
    std::string fields = random_planned_job(random);
    fields += tight_capacity(fields, random);
    CAPTURE(fields);
    pruned += check_against_exhaustive(toy(fields));
  }
  CHECK(pruned > 0);
}

TEST_CASE("pruning does not take a formula to be monotonic", "[pruning]") {
  // Each is far cheaper for one value than for those on either side of it.
  const auto [slot, formula] = GENERATE(table<std::string, std::string>({
      {"attn.score", "1e9 * (micro_batch - 2) * (micro_batch - 2)"},
      {"layer.optimizer", "4e8 * (vpp - 2) * (vpp - 2)"},
      {"layer.weights", "4e8 * (micro_batch - 2) * (micro_batch - 2)"},
      {"ffn.params", "1e8 * (micro_batch - 2) * (micro_batch - 2)"},
      {"ffn.activations", "1e9 * (micro_factor - 2) * (micro_factor - 2)"},
  }));
  CAPTURE(slot, formula);
  check_against_exhaustive(
      toy("layers: 4, hidden: 1024, ffn: 4096, seq: 1024, device: H100, "
          "devices: 4, global_batch: 8, capacity: 4GiB",
          {.formulas = {{slot, formula}}}));
}

TEST_CASE("a formula that asks for another slot's value bounds nothing", "[pruning]") {
  Evaluator evaluator = toy();
  evaluator.bind("layer.optimizer", Callback([](Context& context) {
                   return context.value_of("attn.qkv", LayerType::no_recompute).each;
                 }));
  const auto runs = session_of(evaluator).engine().runs(0, 0);
  const auto layer = std::ranges::find(runs, Role::layer,
                                       [](const PlacedRun& run) { return run.block->key.role; });
  REQUIRE(layer != runs.end());
  CHECK((layer->block->doubts & doubt::state) != 0);
}

TEST_CASE("min devices reads its input once, so it can be piped", "[pruning]") {
  const Folder folder;
  const Finished piped = run_program(
      {"sh", "-c", R"(cat "$1" | "$0" min devices /dev/stdin --json)", build_path("bin/memest"),
       folder.write("job.json", to_json(toy_job("capacity: 1GB")))});
  REQUIRE(piped.status == 0);
  CHECK(parse(piped.out)["set"]["devices"] == 1);
}

TEST_CASE("the answer of min devices fits, and no smaller count does", "[pruning]") {
  std::mt19937 random(3);
  std::set<double> answers;
  for (int round = 0; round < 6; ++round) {
    const std::string fields = fmt::format(
        "layers: {}, hidden: 256, ffn: 1024, seq: 512, global_batch: {}, capacity: {}MiB, {}",
        pick(random, {"6", "7", "9"}), pick(random, {"6", "8", "15"}), 24 + random() % 50,
        pick(random, {"runtime: megatron", "runtime: torchtitan"}));
    CAPTURE(fields);
    const Value fewest = planned("min devices", fields);
    Words options;
    for (const auto& [name, value] : fewest["set"].map())
      options.insert(options.end(), {"--set", name + "=" + to_text(value)});
    options.emplace_back("--fit");
    CHECK(planned("run", fields, options)["fit"] == true);
    answers.insert(fewest["set"]["devices"].number());

    Evaluator evaluator = toy(fields);
    const Engine& base = session_of(evaluator).engine();
    for (Count devices = 1; devices < static_cast<Count>(fewest["set"]["devices"].number());
         ++devices) {
      CHECK(search(base, {.vary = varied_fields(base.model(), {}),
                          .budget = budget_of(base.job()),
                          .prunes = false,
                          .cluster = {devices}})
                .plans.empty());
    }
  }
  CHECK(answers.size() > 1);
}

TEST_CASE("min devices finds a count that only the batch's odd factor gives", "[pruning]") {
  // Only sharding shrinks this job, and dp must divide the batch.
  const std::string fields =
      "runtime: transformers, layers: 24, seq: 8, global_batch: 3, sharding: fsdp";
  const Bytes on_three = estimate_toy(fields + ", devices: 3").required_bytes;
  CHECK(planned("min devices",
                fmt::format("{}, capacity: {}", fields, on_three))["set"]["devices"] == 3);
}

TEST_CASE("min devices leaves the rollout engine its ranks", "[pruning]") {
  const std::string fields =
      "runtime: transformers, objective: grpo, completion: 64, rollout_tp: 2, rollout_fraction: "
      "0.3, capacity: 1GB";
  CHECK(planned("min devices", fields)["set"]["devices"] == 2);
}

TEST_CASE("min devices keeps what options fix", "[pruning]") {
  const Value fewest = planned("min devices", "experts: 8, top_k: 2, capacity: 1GB",
                               {"--ep", "4", "--pp", "2", "--tp", "1"});
  CHECK(fewest["set"]["devices"] == 8);
  CHECK(fewest["set"]["ep"].is_null());
  CHECK(planned("min devices", "capacity: 1KiB")["set"].is_null());
}

TEST_CASE("search finds the etp that the stated degrees leave room for", "[pruning]") {
  const Value found = planned("search", "experts: 8, top_k: 2, devices: 8, capacity: 1GB",
                              {"--tp", "2", "--pp", "1", "--ep", "8"});
  CHECK(found["results"].list().at(0)["set"]["etp"] == 1);
}

TEST_CASE("search recommends the fastest plan that is not tight", "[pruning]") {
  const std::string fields =
      "layers: 8, hidden: 2048, heads: 8, ffn: 8192, seq: 8192, device: H100, devices: 4, "
      "global_batch: 8, capacity: 9GiB";
  const Value found = planned("search", fields, {"--top", "1"});
  REQUIRE(found["results"].list().at(0)["tight"] == true);
  const Value strict = planned("search", fields, {"--top", "1", "--strict"});
  CHECK(found["recommended"]["set"] == strict["results"].list().at(0)["set"]);
  CHECK(found["recommended"]["tight"] == false);
}

TEST_CASE("plans within a tenth of each other's time share a rank", "[pruning]") {
  const Value found =
      planned("search", "layers: 4, device: H100, devices: 4, global_batch: 8", {"--top", "60"});
  const Value::List& plans = found["results"].list();
  for (const Value& plan : plans) {
    const Value& leader = plans.at(static_cast<std::size_t>(plan["rank"].number()) - 1);
    CHECK(leader["rank"] == plan["rank"]);
    CHECK(plan["step_seconds"].number() <= 1.1 * leader["step_seconds"].number());
  }
  CHECK(plans.back()["rank"].number() > 1);
  CHECK(plans.back()["rank"].number() < 60);
}

TEST_CASE("balance says what a plan that is not tight costs", "[pruning]") {
  const std::string fields =
      "layers: 16, hidden: 2048, heads: 8, ffn: 8192, seq: 8192, device: H100, pp: 4, "
      "micro_batches: 8, capacity: 12GiB";
  const Value balanced = planned("balance", fields);
  REQUIRE(balanced["tight"] == true);
  CHECK(balanced["safe"]["set"] == planned("balance", fields, {"--strict"})["set"]);
  CHECK(balanced["safe"]["step_seconds"].number() > balanced["step_seconds"].number());
}

}  // namespace memest::test
