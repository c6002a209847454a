#include "support/support.hpp"

namespace memest::test {
namespace {

// The toy has two tables of 65,536, a final norm of 64, and in each of two layers 43,008 elements
// of matrices and 128 of norms.
constexpr Bytes kToyWeights = 217'408;
constexpr Bytes kToyNorms = 320;
constexpr Bytes kToyTable = 65'536;
constexpr Bytes kToyPartition = kToyWeights / 4;

StageEstimate zero_toy(int stage, const std::string& fields = "") {
  return estimate_toy(
             fmt::format("runtime: transformers, dp: 4, sharding: zero{}, {}", stage, fields))
      .stages[0];
}

/// Reads the files in order; "model" stands for the toy.
Estimate overlaid(const Words& texts, const std::string& set = "") {
  const Folder folder;
  EvaluatorOptions options{.set = parse("{ " + set + " }").map(), .log_level = 0};
  for (const std::string& text : texts) {
    options.files.push_back(folder.write(
        fmt::format("input{}", options.files.size()),
        text != "model" ? text
                        : "{memest: 1, layers: 2, hidden: 64, heads: 4, ffn: 160, vocab: 1024, "
                          "seq: 128, device: cpu}"));
  }
  return Evaluator(options).estimate();
}

void check_job_fields(const Estimate& estimate, const std::string& fields) {
  const Value expected = parse("{ " + fields + " }");
  for (const auto& [name, value] : expected.map()) {
    INFO(name);
    CHECK(to_text(estimate.job[name]) == to_text(value));
  }
}

TEST_CASE("ZeRO keeps gradients between steps only in stage 3", "[deepspeed]") {
  const Bytes state = 12 * kToyPartition;
  const Bytes others = zero_toy(1).resident_bytes - 2 * kToyWeights - state;
  CHECK(others < 1024);
  CHECK(zero_toy(2).resident_bytes == others + 2 * kToyWeights + state);
  CHECK(zero_toy(3, "zero_reduce_bucket: 1000, zero_persistence: 128").resident_bytes ==
        others + (2 + 2) * kToyPartition + state + 2 * (1000 + kToyNorms));
}

TEST_CASE("ZeRO's reduce buckets", "[deepspeed]") {
  const StageEstimate plain = zero_toy(2, "zero_reduce_bucket: 1e6");
  CHECK(tensor(plain, "reduce bucket") == 2'000'000);
  CHECK(zero_toy(2, "zero_reduce_bucket: 1e6, zero_overlap: true").peak_bytes ==
        plain.peak_bytes + 2'000'000);
  CHECK(tensor(zero_toy(3), "second reduce bucket, for overlap") == 0);
  const char* waiting = "whole gradients that wait for their reduction";
  CHECK(tensor(zero_toy(2, "zero_contiguous: false"), waiting) == 2 * kToyWeights);
  // Rank 2 on q_proj (64 + 64) and v_proj (64 + 32), in two layers.
  CHECK(tensor(zero_toy(2, "zero_contiguous: false, lora_rank: 2"), waiting) == Bytes{2} * 896);
}

TEST_CASE("ZeRO-3 gathers up to its cap, and never more than the model", "[deepspeed]") {
  const char* reused = "gathered weights, kept for reuse";
  const char* prefetched = "gathered weights, prefetched";
  const char* past_cap = "the largest weight, gathered past the cap";
  const StageEstimate whole = zero_toy(3, "zero_persistence: 128");
  CHECK(tensor(whole, reused) == 2 * (kToyWeights - kToyNorms));
  CHECK(tensor(whole, prefetched) + tensor(whole, past_cap) == 0);
  const std::string limits = "zero_persistence: 0, zero_max_live: 5e4, zero_reuse_distance: 4e4";
  const StageEstimate capped = zero_toy(3, limits);
  CHECK(tensor(capped, reused) == 40'000);
  CHECK(tensor(capped, prefetched) == 60'000);
  CHECK(tensor(capped, past_cap) == 2 * kToyTable);
  CHECK(tensor(zero_toy(3, limits + ", zero_prefetch: 0"), prefetched) == 0);
}

TEST_CASE("ZeRO's step widens one sub-group at a time", "[deepspeed]") {
  const std::string small = "seq: 1, layers: 100, zero_reduce_bucket: 1, ";
  const Bytes partition = (2 * kToyTable + 64 + Bytes{100} * 43'136) / 4;
  const char* widened = "gradients in fp32, for the update";
  const StageEstimate second = zero_toy(2, small);
  CHECK(second.peak_bytes - second.resident_bytes == (2 + 2 + 4) * partition);
  CHECK(tensor(second, widened) == 4 * partition);
  const StageEstimate third =
      zero_toy(3, small + "zero_sub_group: 5e5, zero_max_live: 0, zero_reuse_distance: 0");
  CHECK(third.peak_bytes - third.resident_bytes == 3'000'000);
  CHECK(tensor(third, widened) == 2'000'000);
}

TEST_CASE("ZeRO's offload moves state and gradients to the host", "[deepspeed]") {
  const StageEstimate second = zero_toy(2, "offload_optimizer: true");
  CHECK(second.host_bytes == (12 + 4) * kToyPartition);
  CHECK(category(second, "gradients") + category(second, "optimizer") == 0);
  CHECK(tensor(second, "staging for the largest offloaded gradient") == 2 * kToyTable);
  CHECK(zero_toy(3, "offload_optimizer: true, offload_params: true").host_bytes ==
        (12 + 4 + 2 + 2) * kToyPartition);
}

TEST_CASE("A DeepSpeed file lies over a model in either order", "[deepspeed]") {
  const std::string file = R"({"train_batch_size": 24, "train_micro_batch_size_per_gpu": 2,
    "gradient_accumulation_steps": 3, "tensor_parallel": {"autotp_size": 2},
    "bf16": {"enabled": true, "bf16_master_weights_and_grads": true, "bf16_optimizer_states": true},
    "data_types": {"grad_accum_dtype": "fp32"}, "optimizer": {"type": "Lion"},
    "zero_optimization": {"stage": 3, "reduce_bucket_size": 5e4, "mics_shard_size": 2,
      "zero_hpz_partition_size": 2, "mystery": 1, "offload_param": {"device": "none"},
      "offload_optimizer": {"device": "cpu", "ratio": 0.5}}})";
  for (const Words& files : {Words{"model", file}, Words{file, "model"}}) {
    const Estimate estimate = overlaid(files);
    check_job_fields(
        estimate,
        "runtime: transformers, sharding: zero3, dp: 4, devices: 8, dp_shard: 2, optimizer: sgd, "
        "master_bytes: 2, moment_bytes: 2, gradient_bytes: 4, zero_reduce_bucket: 50000, "
        "offload_optimizer: true, offload_fraction: 0.5, offload_params: false");
    CHECK_THAT(join(estimate.unmodelled), Contains("zero_hpz_partition_size"));
    CHECK_THAT(join(estimate.warnings), Contains("mystery"));
  }
}

TEST_CASE("DeepSpeed's auto values", "[deepspeed]") {
  const std::string file = R"({"train_batch_size": "auto", "bf16": {"enabled": "auto"},
    "zero_optimization": {"stage": 3, "reduce_bucket_size": "auto",
      "stage3_prefetch_bucket_size": "auto", "stage3_param_persistence_threshold": "auto"}})";
  const Estimate estimate = overlaid({"model", file}, "devices: 2");
  check_job_fields(estimate,
                   "precision: mixed_bf16, global_batch: 2, zero_reduce_bucket: 4096, "
                   "zero_prefetch: 3686, zero_persistence: 640");
  CHECK_THAT(join(estimate.assumptions), Contains("reduce_bucket_size is auto: 4096"));
  CHECK_THAT(join(overlaid({file, "model"}).assumptions), Contains("model's file first"));
}

TEST_CASE("accelerate's FSDP settings", "[deepspeed]") {
  const std::string head = "distributed_type: FSDP\nnum_processes: 8\nmixed_precision: bf16\n";
  const Estimate first = overlaid({head + R"(num_machines: 2
fsdp_config: {fsdp_sharding_strategy: HYBRID_SHARD_ZERO2, fsdp_offload_params: true,
              fsdp_auto_wrap_policy: NO_WRAP})",
                                   "model"});
  check_job_fields(first,
                   "sharding: fsdp, dp: 8, dp_shard: 4, reshard_after_forward: false, "
                   "precision: amp_bf16, offload_params: true, offload_optimizer: true");
  CHECK_THAT(join(first.assumptions), Contains("FSDP1"));
  CHECK_THAT(join(first.unmodelled), Contains("NO_WRAP"));
  check_job_fields(overlaid({"model", head + R"(
fsdp_config: {fsdp_version: 2, fsdp_reshard_after_forward: false, fsdp_activation_checkpointing: true}
parallelism_config: {parallelism_config_dp_replicate_size: 2, parallelism_config_dp_shard_size: 2,
                     parallelism_config_cp_size: 2})"}),
                   "dp: 4, dp_shard: 2, cp: 2, recompute: full, reshard_after_forward: false");
}

TEST_CASE("accelerate's DeepSpeed settings", "[deepspeed]") {
  const std::string head = "distributed_type: DEEPSPEED\nnum_processes: 4\nmixed_precision: bf16\n";
  check_job_fields(
      overlaid({"model", head + "deepspeed_config: {zero_stage: 1, offload_optimizer_device: cpu, "
                                "gradient_accumulation_steps: 2}"}),
      "sharding: zero1, precision: mixed_bf16, offload_optimizer: true, global_batch: 8");
  const std::string pointer = head + "deepspeed_config: {deepspeed_config_file: ds.json}";
  CHECK_THAT(join(overlaid({"model", pointer}).unmodelled), Contains("further file"));
  const std::string file = R"({"zero_optimization": {"stage": 3},
    "bf16": {"enabled": true, "bf16_optimizer_states": true}})";
  for (const Words& files : {Words{"model", pointer, file}, Words{file, pointer, "model"}}) {
    const Estimate estimate = overlaid(files);
    check_job_fields(estimate, "sharding: zero3, moment_bytes: 2, devices: 4");
    CHECK(estimate.unmodelled.empty());
  }
}

TEST_CASE("DeepSpeed's own defaults hold where its file is silent", "[deepspeed]") {
  const std::string ranks = "distributed_type: DEEPSPEED\nnum_processes: 4";
  const Estimate estimate = overlaid({"model", ranks, R"({"train_batch_size": 32,
    "zero_optimization": {"stage": 0, "offload_optimizer": {"device": "cpu"}}})"});
  check_job_fields(estimate, "micro_batch: 8, micro_batches: 1, offload_optimizer: false");
  CHECK_THAT(join(estimate.assumptions), Contains("would train in fp32"));
}

TEST_CASE("Bad DeepSpeed and accelerate settings are refused by name", "[deepspeed]") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {R"({"zero_optimization": {"stage": 4}})", "zero_optimization.stage"},
      {R"({"zero_optimization": {"stage": 2, "offload_optimizer": {"device": "gpu"}}})", "nvme"},
      {R"({"train_batch_size": 1, "fp16": {"enabled": true}, "bf16": {"enabled": true}})",
       "turn one"},
      {"distributed_type: MEGATRON_LM", "MEGATRON_LM"},
      {"compute_environment: LOCAL_MACHINE\nfsdp_config: {fsdp_version: 2}", "distributed_type"},
      {"distributed_type: FSDP\nfsdp_config: {fsdp_sharding_strategy: FULL}", "full_shard"},
      {"distributed_type: 'NO'\nmixed_precision: int4", "mixed_precision"},
  }));
  CHECK_THROWS_WITH(overlaid({"model", text}), Contains(cause));
}

}  // namespace
}  // namespace memest::test
