// The second training step of small models, measured on a CPU with PyTorch 2.13 and transformers
// 5.17 as the most bytes of live tensors. docs/accuracy.md has the method.

#include "support/support.hpp"

namespace memest::test {
namespace {

struct MeasuredStep {
  std::string config;
  std::string settings;
  double peak;
  double resident;
  double percent = 0.05;  ///< The error allowed in the peak.
};

constexpr const char* kShape =
    "hidden_size: 128, intermediate_size: 352, num_attention_heads: 4, num_key_value_heads: 2, "
    "head_dim: 32, num_hidden_layers: 4, vocab_size: 1024";

void check_steps(const char* shape, const char* common, const std::vector<MeasuredStep>& steps) {
  for (const MeasuredStep& step : steps) {
    CAPTURE(step.config, step.settings);
    const StageEstimate stage =
        estimate_text(fmt::format("{{{}, {}}}", step.config, shape),
                      fmt::format("device: cpu, optimizer: adamw, {}, {}", common, step.settings))
            .stages.at(0);
    CHECK(static_cast<double>(stage.peak_bytes) == Approx(step.peak).epsilon(step.percent / 100));
    CHECK(static_cast<double>(stage.resident_bytes) == Approx(step.resident).epsilon(0.0005));
  }
}

}  // namespace

TEST_CASE("peaks of steps on one device", "[measured_torch]") {
  check_steps(
      kShape, "devices: 1",
      {
          {"model_type: llama", "seq: 128, micro_batch: 2, precision: bf16", 15222820, 6003740},
          {"model_type: llama",
           "seq: 256, micro_batch: 1, attention: eager, recompute: full, precision: bf16", 11581476,
           6003740},
          {"model_type: llama, tie_word_embeddings: true",
           "seq: 8, micro_batch: 1, precision: bf16", 7480672, 5217304},
          {"model_type: llama", "seq: 128, micro_batch: 2, precision: amp_bf16", 24355620,
           12007196},
          {"model_type: llama",
           "seq: 128, micro_batch: 2, lora_rank: 8, lora_targets: [q_proj, v_proj], precision: "
           "bf16",
           10473944, 2173392},
          {"model_type: llama", "seq: 96, micro_batch: 2, micro_batches: 2, precision: bf16",
           14919204, 6003740},
          {"model_type: qwen3", "seq: 128, micro_batch: 2, precision: fp32", 27692868, 12010300},
          {"model_type: gemma2, sliding_window: 64",
           "seq: 128, micro_batch: 2, attention: eager, precision: bf16", 22110786, 5223482},
          {"model_type: mistral, sliding_window: 64", "seq: 128, micro_batch: 2, precision: bf16",
           15747108, 6003740},
          {"model_type: mixtral, num_local_experts: 4",
           "seq: 128, micro_batch: 2, moe_kernel: grouped, precision: bf16", 29003876, 15748124},
      });
}

TEST_CASE("autocast does not reach the grouped experts", "[measured_torch]") {
  const Estimate estimate = estimate_text(
      "{model_type: qwen3_moe, hidden_size: 128, num_attention_heads: 4, num_key_value_heads: 2, "
      "num_hidden_layers: 2, vocab_size: 512, moe_intermediate_size: 64, num_experts: 4, "
      "num_experts_per_tok: 2}",
      "device: cpu, seq: 256, micro_batch: 2, precision: amp_bf16");
  CHECK(estimate.stages[0].saved_bytes == 11552808);
  CHECK(static_cast<double>(estimate.peak_bytes) == Approx(18779404).epsilon(0.0005));
}

TEST_CASE("the position table's gradient comes before the tied one is summed", "[measured_torch]") {
  check_steps("n_embd: 128, n_head: 4, n_layer: 4, vocab_size: 1024",
              "recompute: full, precision: bf16",
              {{"model_type: gpt2", "seq: 8, micro_batch: 1", 8968472, 6333136}});
}

// These are the profiler's figures. Where the peak is in a matmul they include the CPU kernel's
// fp32 scratch, which is no tensor; those rows allow for it.
TEST_CASE("peaks of FSDP's rank 0 of 4", "[measured_torch]") {
  check_steps(kShape, "sharding: fsdp, devices: 4, precision: amp_bf16",
              {
                  {"model_type: llama", "seq: 128, micro_batch: 2, reshard_after_forward: true",
                   13114788, 3002012},
                  {"model_type: llama", "seq: 128, micro_batch: 2, reshard_after_forward: false",
                   14222244, 3002012},
                  {"model_type: llama",
                   "seq: 8, micro_batch: 1, recompute: full, reshard_after_forward: true", 6133220,
                   3002012, 2},
                  {"model_type: llama",
                   "seq: 32, micro_batch: 1, recompute: full, reshard_after_forward: true, "
                   "micro_batches: 2",
                   6890980, 3002012, 2},
                  {"model_type: llama",
                   "seq: 128, micro_batch: 2, recompute: full, reshard_after_forward: true, "
                   "lora_rank: 8, lora_targets: [q_proj, v_proj]",
                   5524360, 1043776, 0.5},
              });
}

}  // namespace memest::test
