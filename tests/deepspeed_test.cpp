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
  // At the loss, the output matrix has displaced all else.
  CHECK(tensor(capped, past_cap) == 2 * (kToyTable - 50'000));
  CHECK(tensor(zero_toy(3, limits + ", zero_prefetch: 0"), prefetched) == 0);
}

TEST_CASE("ZeRO's step widens one sub-group at a time", "[deepspeed]") {
  const std::string small = "seq: 1, layers: 100, zero_reduce_bucket: 1, ";
  const Bytes partition = (2 * kToyTable + 64 + Bytes{100} * 43'136) / 4;
  const char* widened = "gradients in fp32, for the update";
  const StageEstimate second = zero_toy(2, small);
  // The partition ends 1,904 elements before the end of layer 24's o_proj, give or take the norms.
  CHECK(static_cast<double>(second.peak_bytes - second.resident_bytes - (2 + 2 + 4) * partition) ==
        Approx(2 * 1904).margin(2 * 128));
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
  CHECK_THAT(join(estimate.assumptions), Contains("reduce_bucket_size is auto"));
  check_job_fields(overlaid({file, "model"}), "zero_reduce_bucket: 4096");
  check_job_fields(overlaid({"model", file}, "hidden: 128"), "zero_reduce_bucket: 16384");
  check_job_fields(overlaid({"model", file}, "zero_prefetch: 7"), "zero_prefetch: 7");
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
  check_job_fields(first, "fsdp_version: 1, sync_each_batch: false");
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

TEST_CASE("ZeRO's buckets appear with the first gradient, after the loss", "[deepspeed]") {
  const std::string fields = "zero_reduce_bucket: 1000";
  CHECK(tensor(zero_toy(2, fields), "reduce bucket") == 0);
  CHECK(tensor(zero_toy(1, fields + ", micro_batches: 2"), "reduce bucket") == 2000);
  const StageEstimate one_bucket = zero_toy(2, "seq: 1, zero_reduce_bucket: 1e6");
  CHECK(one_bucket.peak_bytes - one_bucket.resident_bytes == 2'000'000 + 2 * kToyWeights);
}

TEST_CASE("ZeRO checks the largest piece of a gradient for overflow", "[deepspeed]") {
  // Rank 0's partition lies within the embedding, whose whole gradient it keeps.
  const std::string fields = "seq: 1, zero_reduce_bucket: 1000, zero_overlap: true";
  for (const int stage : {1, 2}) {
    const StageEstimate step = zero_toy(stage, fields);
    CHECK(step.peak_bytes - step.resident_bytes == 2 * kToyTable + 11 * kToyPartition);
  }
}

TEST_CASE("ZeRO 1 adds bf16 gradients to a whole fp32 sum", "[deepspeed]") {
  const StageEstimate stage = zero_toy(1, "seq: 1, gradient_bytes: 4");
  CHECK(stage.resident_bytes == zero_toy(1, "seq: 1").resident_bytes + 4 * kToyWeights);
  CHECK(stage.peak_bytes - stage.resident_bytes == 2 * kToyWeights + 4 * kToyTable);
}

TEST_CASE("Only ZeRO 3 updates fp32 weights in place", "[deepspeed]") {
  const std::string file = R"({"zero_optimization": {"stage": 3}, "bf16": {"enabled": false}})";
  check_job_fields(overlaid({"model", file}), "precision: fp32, master_bytes: 0");
  check_job_fields(overlaid({"model", file}, "sharding: zero2"), "master_bytes: 4");
}

TEST_CASE("ZeRO 0 has 16-bit gradients and no lasting buckets", "[deepspeed]") {
  const std::string file = R"({"zero_optimization": {"stage": 0}, "bf16": {"enabled": true}})";
  const StageEstimate stage = overlaid({"model", file}, "devices: 4, seq: 1").stages[0];
  CHECK(stage.peak_bytes - stage.resident_bytes == (2 + 4) * category(stage, "weights") / 2);
  check_job_fields(overlaid({"model", file}, "sharding: zero2"), "zero_contiguous: true");
}

TEST_CASE("A sub-group of 0 updates one tensor at a time", "[deepspeed]") {
  const std::string fields =
      "seq: 1, layers: 100, zero_reduce_bucket: 1, zero_max_live: 0, zero_reuse_distance: 0, ";
  CHECK(zero_toy(3, fields + "zero_sub_group: 0").peak_bytes ==
        zero_toy(3, fields + fmt::format("zero_sub_group: {}", kToyTable / 4)).peak_bytes);
}

TEST_CASE("DeepSpeed's offload follows the stage that an option sets", "[deepspeed]") {
  const std::string file = R"({"zero_optimization": {"stage": 2,
    "offload_param": {"device": "cpu"}, "offload_optimizer": {"device": "cpu", "ratio": 0.5}}})";
  check_job_fields(overlaid({"model", file}), "offload_params: false, offload_fraction: 1");
  check_job_fields(overlaid({"model", file}, "sharding: zero3"),
                   "offload_params: true, offload_fraction: 0.5");
}

TEST_CASE("DeepSpeed's optimizer keeps what its params say", "[deepspeed]") {
  const auto [optimizer, values] = GENERATE(table<std::string, Bytes>({
      {R"("type": "SGD")", 0},
      {R"("type": "SGD", "params": {"momentum": 0.9})", 1},
      {R"("type": "AdamW", "params": {"torch_adam": true, "amsgrad": true})", 3},
  }));
  const std::string file = R"({"zero_optimization": {"stage": 2}, "optimizer": {)" + optimizer;
  const StageEstimate stage = overlaid({"model", file + "}}"}).stages[0];
  CHECK(category(stage, "optimizer") == 4 * (1 + values) * category(stage, "weights") / 2);
}

TEST_CASE("A misspelt key of DeepSpeed or accelerate is named", "[deepspeed]") {
  const auto [text, key] = GENERATE(table<std::string, std::string>({
      {R"({"zero_optimization": {"stage": 3, "offload_params": {}, "cpu_offlod": 1}})", "offlod"},
      {R"({"zero_optimization": {"offload_params": {"device": "cpu"}}})", "offload_params"},
      {R"({"zero_optimization": {"offload_param": {"devise": "cpu"}}})", "devise"},
      {R"({"train_batch_size": 1, "bf16": {"enable": true}})", "enable"},
      {"distributed_type: DEEPSPEED\ndeepspeed_config: {deepspeed_config_fil: a}", "config_fil"},
  }));
  CHECK_THAT(join(overlaid({"model", text}).warnings), Contains(key));
}

std::string fsdp_file(int version, const std::string& more = "") {
  return fmt::format(
      "{{distributed_type: FSDP, num_processes: 4, mixed_precision: bf16, fsdp_config: "
      "{{fsdp_version: {}, fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP, {}}}}}",
      version, more);
}

TEST_CASE("Under accelerate, FSDP adds up whole 16-bit gradients", "[deepspeed]") {
  const std::string file = fsdp_file(GENERATE(1, 2));
  const auto peak = [&](const std::string& set) {
    return overlaid({"model", file}, "kv_heads: 2, " + set).peak_bytes;
  };
  CHECK(peak("micro_batches: 2") - peak("") == 2 * kToyWeights);
  CHECK(peak("micro_batches: 2, sync_each_batch: true") - peak("") == 4 * kToyPartition);
}

TEST_CASE("FSDP1 keeps its gradient shard between steps", "[deepspeed]") {
  CHECK(overlaid({"model", fsdp_file(1)}, "kv_heads: 2").stages[0].resident_bytes ==
        overlaid({"model", fsdp_file(2)}, "kv_heads: 2").stages[0].resident_bytes +
            4 * kToyPartition);
}

TEST_CASE("An embedding that is a unit of its own is freed before the loss", "[deepspeed]") {
  const auto saving = [](const std::string& set) {
    return overlaid({"model", fsdp_file(2)}, "fsdp_wraps_ends: false, " + set).peak_bytes -
           overlaid({"model", fsdp_file(2)}, set).peak_bytes;
  };
  CHECK(saving("") == 2 * kToyTable);
  CHECK(saving("tie_embeddings: true") == 0);
}

TEST_CASE("accelerate's FSDP2 checkpoints each part of a layer", "[deepspeed]") {
  const auto kept = [](int version) {
    const std::string file = fsdp_file(version, "fsdp_activation_checkpointing: true");
    return category(overlaid({"model", file}).stages[0], "checkpoints");
  };
  const Bytes inputs = Bytes{2} * 128 * 64 * 2;
  CHECK(kept(1) == inputs);
  CHECK(kept(2) == 4 * inputs);
}

TEST_CASE("accelerate's FSDP2 ignores the keys of FSDP1", "[deepspeed]") {
  const Estimate estimate = overlaid(
      {"model",
       fsdp_file(2, "fsdp_sharding_strategy: NO_SHARD, fsdp_backward_prefetch: NO_PREFETCH")});
  check_job_fields(estimate, "sharding: fsdp, reshard_after_forward: true");
  CHECK(estimate.unmodelled.size() + estimate.warnings.size() == 0);
  CHECK_THAT(join(overlaid({"model", "distributed_type: FSDP"}).unmodelled), Contains("NO_WRAP"));
}

TEST_CASE("accelerate never widens frozen weights", "[deepspeed]") {
  const std::string ddp = "distributed_type: MULTI_GPU\nmixed_precision: bf16";
  for (const std::string& file : {ddp, fsdp_file(1), fsdp_file(2)}) {
    check_job_fields(overlaid({"model", file}, "lora_rank: 2"), "weight_bytes: 2, autocast: true");
    check_job_fields(overlaid({"model", file}), "weight_bytes: 4, compute_bytes: 2");
    check_job_fields(overlaid({"model", file}, "precision: fp32"), "compute_bytes: 4");
  }
  check_job_fields(
      overlaid({"model", "distributed_type: 'NO'\nmixed_precision: 'no'"}, "lora_rank: 2"),
      "weight_bytes: 2");
  const std::string loaded = "{memest: 1, precision: bf16}";
  check_job_fields(overlaid({"model", loaded, ddp}), "weight_bytes: 2");
  check_job_fields(overlaid({"model", loaded, fsdp_file(2)}), "weight_bytes: 4");
}

TEST_CASE("Under autocast an adapter keeps a 16-bit input", "[deepspeed]") {
  const auto kept = [](const std::string& set) {
    return tensor(estimate_toy("runtime: transformers, lora_rank: 2, " + set).stages[0],
                  "adapter input");
  };
  const Bytes elements = Bytes{2} * 2 * 128 * 64;  // Two adapters in each of two layers.
  CHECK(kept("") == 4 * elements);
  CHECK(kept("autocast: true") == 2 * elements);
}

TEST_CASE("A stated width of the norms or the softmax is not ignored", "[deepspeed]") {
  const std::string torch = "runtime: transformers, attention: eager, ";
  CHECK(estimate_toy(torch).peak_bytes - estimate_toy(torch + "norm_bytes: 2").peak_bytes ==
        Bytes{5} * 128 * 64 * 2);
  CHECK_THAT(join(estimate_toy(torch + "softmax_bytes: 2").warnings), Contains("softmax_bytes"));
  CHECK(estimate_text("{model_type: gpt2}", "seq: 8, attention: eager").warnings.empty());
}

TEST_CASE("What PyTorch's frameworks cannot run", "[deepspeed]") {
  const std::string experts = "runtime: torchtitan, experts: 8, devices: 8, ";
  const auto [fields, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"runtime: torchtitan, pp: 2, micro_batches: 2, sharding: zero3", "have no pipeline"},
      {experts + "tp: 2, etp: 1, cp: 2, ep: 2", "multiple of cp"},
      {experts + "dp_shard: 2, ep: 4", "must divide dp_shard"},
      {experts + "tp: 2, etp: 1, cp: 2, ep: 4", ""},
      {"runtime: transformers, tp: 2, dp: 2", "DDP"},
      {"runtime: transformers, cp: 2, sharding: fsdp, fsdp_version: 1", "FSDP1"},
      {"runtime: transformers, tp: 2, cp: 2, dp: 2, sharding: fsdp", ""},
  }));
  const std::string warnings = join(estimate_toy(fields).warnings);
  CHECK(warnings.empty() == cause.empty());
  CHECK_THAT(warnings, Contains(cause));
}

TEST_CASE("Bad DeepSpeed and accelerate settings are refused by name", "[deepspeed]") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {R"({"zero_optimization": {"stage": 4}})", "zero_optimization.stage"},
      {R"({"zero_optimization": {"stage": 2, "offload_optimizer": {"device": "gpu"}}})", "nvme"},
      {R"({"train_batch_size": 1, "fp16": {"enabled": true}, "bf16": {"enabled": true}})",
       "turn one"},
      {R"({"zero_optimization": {"stage": 2, "offload_optimizer": "cpu"}})", "mapping"},
      {R"({"train_batch_size": 1, "optimizer": "SGD"})", "mapping"},
      {R"({"train_batch_size": 1, "bf16": true})", "mapping"},
      {"distributed_type: FSDP\nfsdp_config: FULL_SHARD", "mapping"},
      {"distributed_type: MEGATRON_LM", "MEGATRON_LM"},
      {"compute_environment: LOCAL_MACHINE\nfsdp_config: {fsdp_version: 2}", "distributed_type"},
      {"distributed_type: FSDP\nfsdp_config: {fsdp_sharding_strategy: FULL}", "full_shard"},
      {"distributed_type: 'NO'\nmixed_precision: int4", "mixed_precision"},
  }));
  CHECK_THROWS_WITH(overlaid({"model", text}), Contains(cause));
}

}  // namespace
}  // namespace memest::test
