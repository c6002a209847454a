// The phases of preference and RL steps, by hand for the toy model.

#include "support/support.hpp"

namespace memest::test {
namespace {

// Two layers of attention, a gated MLP and two norms; the two tables and the last norm.
constexpr Bytes kToyBody = 2 * (2 * 64 * 64 + 2 * 64 * 32 + 3 * 64 * 160 + 2 * 64) + 1024 * 64 + 64;
constexpr Bytes kPolicyWeights = kToyBody + Bytes{1024} * 64;
/// Keys and values in 16 bits: 2 layers, 2 heads of 16, 128 tokens.
constexpr Bytes kToyCache = Bytes{2} * 2 * 2 * 2 * 16 * 128;

const std::string kPlainSgd =
    "runtime: transformers, precision: bf16, optimizer: sgd_no_momentum, ";

Bytes resident_with(const std::string& fields) {
  return estimate_toy(kPlainSgd + fields).stages[0].resident_bytes;
}

Value phases_with(const std::string& fields) {
  const Folder folder;
  const Finished result =
      run_memest({"run", folder.write("job.json", to_text(toy_job(kPlainSgd + fields))), "--json"});
  INFO(result.err);
  REQUIRE(result.status == 0);
  Value::Map phases;
  const Value document = parse(result.out);
  for (const Value& phase : document["phases"].list())
    phases.emplace_back(phase["name"].text(), phase);
  return phases;
}

TEST_CASE("a reference model is a second copy, unless adapters or the host spare it",
          "[objectives]") {
  const Bytes alone = resident_with("objective: sft");
  for (const std::string objective : {"dpo", "kto"})
    CHECK(resident_with("objective: " + objective) == alone + 2 * kPolicyWeights);
  CHECK(resident_with("objective: dpo, reference_model: none") == alone);
  CHECK(resident_with("objective: dpo, lora_rank: 4") == resident_with("lora_rank: 4"));
  const Estimate away = estimate_toy(kPlainSgd + "objective: dpo, reference_model: host");
  CHECK(away.stages[0].resident_bytes == alone);
  CHECK(away.host_bytes == 2 * kPolicyWeights);
}

TEST_CASE("a reward model and a critic end in one column", "[objectives]") {
  CHECK(estimate_toy(kPlainSgd + "objective: reward").parameters == kToyBody + 64);
  CHECK(resident_with("objective: ppo, reference_model: none") ==
        resident_with("objective: sft") + 2 * (kToyBody + 64));
  CHECK(resident_with("objective: ppo, lora_rank: 4, whole_critic: true") ==
        resident_with("lora_rank: 4") + 2 * (kToyBody + 64));
}

TEST_CASE("a pair is two sequences", "[objectives]") {
  const auto layer_keeps = [](const std::string& fields) {
    return estimate_toy(kPlainSgd + fields).stages[0].layer_log.at(2).saved_bytes;
  };
  CHECK(layer_keeps("objective: dpo, micro_batch: 1") == layer_keeps("micro_batch: 2"));
  CHECK(layer_keeps("objective: kto, micro_batch: 2") == layer_keeps("micro_batch: 2"));
}

TEST_CASE("a colocated engine takes its share, and gives it back asleep", "[objectives]") {
  const std::string grpo = "objective: grpo, capacity: 64MiB, rollout_fraction: 0.5, ";
  constexpr Bytes share = Bytes{32} << 20;
  const Value awake = phases_with(grpo + "rollout_sleeps: false");
  const Value asleep = phases_with(grpo + "rollout_sleeps: true");
  CHECK(awake["rollout"]["peak_bytes"] == share + 2 * kPolicyWeights);
  CHECK(awake["rollout"]["cached_sequences"] == (share - 2 * kPolicyWeights) / kToyCache);
  CHECK(awake["training"]["peak_bytes"].number() - asleep["training"]["peak_bytes"].number() ==
        share);
  CHECK(phases_with(grpo + "rollout_sleeps: true, parked: [weights]")["rollout"]["peak_bytes"] ==
        share);
  CHECK(phases_with(grpo + "rollout_tp: 2, devices: 2")["rollout"]["cached_sequences"] ==
        (share - kPolicyWeights) / (kToyCache / 2));
}

TEST_CASE("an engine without room for a sequence cannot run", "[objectives]") {
  CHECK_THAT(
      join(estimate_toy(kPlainSgd + "objective: grpo, capacity: 64MiB, rollout_fraction: 0.001")
               .warnings),
      Contains("raise rollout_fraction"));
}

}  // namespace
}  // namespace memest::test
