#include "plan/balance.hpp"

#include "cli/commands.hpp"
#include "evaluator/session.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

/// Every placement and recompute count of a job with one chunk per stage, each priced whole.
class BruteForce {
 public:
  explicit BruteForce(const Engine& base) : job_(base.job()), engine_(base.model()) {
    fill(static_cast<int>(job_.layers()));
  }
  std::vector<Plan> plans;

 private:
  void fill(int left) {
    const auto stage = std::ssize(layers_);
    if (stage == job_.pp()) return price();
    const bool is_last = stage + 1 == job_.pp();
    const int fewest = stage == 0 || is_last ? 0 : 1;
    for (int layers = is_last ? left : fewest; layers <= left; ++layers) {
      layers_.push_back(layers);
      each_recompute(layers + (is_last ? static_cast<int>(job_.mtp_layers()) : 0), left - layers);
      layers_.pop_back();
    }
  }

  void each_recompute(int size, int left) {
    for (int full = 0; full <= size; ++full) {
      for (int selective = 0; full + selective <= size; ++selective) {
        full_.push_back(full);
        selective_.push_back(selective);
        fill(left);
        full_.pop_back();
        selective_.pop_back();
      }
    }
  }

  void price() {
    const std::optional<Plan> plan =
        try_plan(engine_, {{"layers_per_chunk", Value::list_of(layers_)},
                           {"full_recompute", Value::list_of(full_)},
                           {"selective_recompute", Value::list_of(selective_)}});
    if (plan) plans.push_back(*plan);
  }

  const Job& job_;
  Engine engine_;
  std::vector<int> layers_, full_, selective_;
};

}  // namespace

TEST_CASE("balance equals brute force", "[balance]") {
  std::mt19937 random(GENERATE(range(0U, 12U)));
  const auto pick = [&](std::string_view choices) {
    const Words words = split(choices, "|");
    return words[random() % words.size()];
  };
  const std::string fields = join({
      pick("pp: 2, layers: 5|pp: 3, layers: 4|pp: 1, layers: 6"),
      pick("micro_batches: 1|micro_batches: 4|micro_batches: 9"),
      pick("experts: 1|experts: 4, top_k: 2, dense_layers: 2|mtp_layers: 1"),
      pick("schedule: 1f1b|schedule: gpipe|schedule: zero_bubble"),
      pick("attention: eager|attention: flash, recompute_ops: [mlp, moe]"),
      pick("formulas: {}|formulas: {ffn.activations: 90000 * layer}"),
      pick("seq: 512|seq: 16384, dp: 4, sharding: zero1"),
  });
  CAPTURE(fields);
  Evaluator evaluator = toy(fields);
  const Engine& engine = session_of(evaluator).engine();
  const std::vector<Plan> all = BruteForce(engine).plans;
  REQUIRE(all.size() > 20);
  const double smallest = std::ranges::min(all, {}, &Plan::required).required;
  for (const double budget : {smallest, 1.2 * smallest, 1.7 * smallest, 100 * smallest}) {
    double fastest = kLargestSize;
    for (const Plan& plan : all) {
      if (plan.required <= budget) fastest = std::min(fastest, plan.seconds);
    }
    const Balance best = balance(engine, budget);
    CHECK((best.fits && best.is_optimal));
    CHECK(best.plan.seconds == Approx(fastest).epsilon(1e-9));
  }
  const Balance none = balance(engine, smallest / 2);
  CHECK_FALSE(none.fits);
  CHECK(none.plan.required == smallest);
}

TEST_CASE("an interleaved balance is no worse than an even one, and claims no proof", "[balance]") {
  Evaluator evaluator =
      toy("layers: 12, pp: 3, vpp: 2, micro_batches: 6, seq: 4096, recompute: full");
  const Engine& engine = session_of(evaluator).engine();
  const Plan even = plan_of(engine);
  const Balance best = balance(engine, 1.3 * even.required);
  CHECK(best.fits);
  CHECK_FALSE(best.is_optimal);
  CHECK(best.plan.seconds < even.seconds);
  const Balance expressible = balance_expressibly(engine, 1.3 * even.required);
  CHECK(expressible.fits);
  CHECK(engine.job().runtime().can_express(expressible.cells));
}

TEST_CASE("stage_partition lists each layer once, between the embedding and the output",
          "[balance]") {
  const Value document =
      parse(run_command_line(
                {"balance", source_path("test_cases/deepseek3/default.yaml"), "--json"}, false)
                .output);
  REQUIRE(document["stage_partition"].list().size() == 16);
  int next = 0;
  for (const Value& stage : document["stage_partition"].list()) {
    for (const Value& layer : stage.list()) CHECK(layer.list().at(0) == next++);
  }
  CHECK(next == 1 + 61 + 1 + 1);
}

}  // namespace memest::test
