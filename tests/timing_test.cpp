#include "estimate/summary.hpp"
#include "evaluator/session.hpp"
#include "support/support.hpp"

namespace memest::test {

TEST_CASE("a layer's FLOPs are those of its matrices and its causal attention", "[timing]") {
  const Estimate estimate = estimate_toy();
  const double matrices = 64 * (64 + 32 + 32) + 64 * 64 + 3 * 64 * 160;
  const double attention = 2 * 128 * (128 / 2.0) * 4 * (16 + 16);
  CHECK(estimate.stages[0].layer_log.at(1).flops == 2 * 128 * matrices + attention);
  CHECK(estimate.stages[0].layer_log.back().flops == 2 * 128 * 64 * 1024);
  CHECK_FALSE(estimate_toy("device: null").step_seconds);
}

TEST_CASE("recompute and a pipeline's bubble cost time", "[timing]") {
  const auto seconds = [](const std::string& fields) {
    return estimate_toy("layers: 16, pp: 4, micro_batches: 4, " + fields).step_seconds.value_or(0);
  };
  // Four stages take 4 + 3 turns under 1F1B, 4 + 3/2 in two chunks, and 4 + 3/3 with a split
  // backward.
  const double plain = seconds("vpp: 1");
  CHECK(seconds("vpp: 2") / plain == Approx(5.5 / 7).epsilon(0.01));
  CHECK(seconds("schedule: zero_bubble") / plain == Approx(5.0 / 7).epsilon(0.01));
  CHECK(seconds("recompute: full") / plain == Approx(4.0 / 3).epsilon(0.01));
}

TEST_CASE("a user's network, and what it does to each cause of a step", "[timing]") {
  const Folder folder;
  folder.write("Slow.yaml",
               "memest_device: 1\nbase: H100\nnode_devices: 1\nnetwork_gb_per_s: 1\n"
               "network_efficiency: 0.5\nnetwork_latency_us: 1000\nhost_gb_per_s: 0.001\n");
  const auto causes = [&](const std::string& fields) {
    Evaluator evaluator = toy("device: Slow, " + fields, {.hooks_dirs = {folder.path()}});
    std::map<std::string, double> seconds;
    double total = 0;
    for (const auto& [cause, part] : step_by_cause(session_of(evaluator).engine()))
      total += seconds[cause.name] = part;
    CHECK(total == Approx(evaluator.estimate().step_seconds.value_or(0)));
    return seconds;
  };
  // Each pass gathers or scatters 4 times in a layer, and once at each end. Each time, half of
  // 128 x 64 bf16 values cross one hop.
  const double exposed = 2 * (2 * 4 + 2) * (1e-3 + 8192 / 0.5e9);
  CHECK(causes("tp: 2")["tp"] == Approx(exposed));
  // The toy has almost no work to hide them behind.
  const double overlapped = causes("tp: 2, sequence_parallel: true, overlap_tp: true")["tp"];
  CHECK(overlapped < exposed);
  CHECK(overlapped > 0.99 * exposed);
  CHECK(causes("pp: 2, micro_batches: 4").contains("bubble"));
  CHECK(causes("runtime: transformers, recompute: full, offload_activations: true")["offload"] >
        0.01);
}

// Measured by Moore Threads on 8 x B200, and published with SimuMax. The device's constants were
// fitted to these among others, so this guards the fit and proves nothing more.
TEST_CASE("step times of twelve Llama 3 70B layers", "[timing]") {
  const auto [strategy, measured] = GENERATE(table<std::string, double>({
      {"pp: 2, micro_batches: 8", 1.4768},
      {"tp: 4, micro_batches: 32", 2.9646},
      {"tp: 8, micro_batches: 4", 0.2809},
      {"cp: 8, cp_algorithm: all_to_all, seq: 131072, micro_batches: 4", 11.3019},
  }));
  const Estimate estimate = estimate_text(
      "{memest: 1, layers: 12, hidden: 8192, heads: 64, kv_heads: 8, ffn: 28672, vocab: 128257, "
      "seq: 4096, sequence_parallel: true, sharding: zero1, loss: in_place, device: B200, devices: "
      "8}",
      strategy);
  CHECK(estimate.step_seconds.value_or(0) == Approx(measured).epsilon(0.12));
}

}  // namespace memest::test
