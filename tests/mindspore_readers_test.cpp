#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kLegacy = R"(
trainer: {model_name: small_llama}
runner_config: {batch_size: 2, gradient_accumulation_steps: 3}
context: {max_device_memory: "52.5GB"}
parallel: {enable_parallel_optimizer: True}
parallel_config: {data_parallel: 4, model_parallel: 2, pipeline_stage: 2, micro_batch_num: 8}
model:
  model_config:
    type: LlamaConfig
    num_layers: 8
    hidden_size: 8192
    num_heads: 64
    n_kv_heads: 8
    ffn_dim_multiplier: 1.3
    vocab_size: 32000
    seq_length: 1024
    top_k: 3
    use_flash_attention: True
    param_init_type: bfloat16
)";

constexpr const char* kHyperParallel = R"(
model:
  name: small
  config_overrides: {hidden_size: 256, num_hidden_layers: 9, num_attention_heads: 8, vocab_size: 1000,
                     intermediate_size: 512, max_position_embeddings: 2048, mtp_depth: 1}
data: {max_seq_len: 512}
train:
  accelerator: {dp_replicate: 2, dp_shard: 3, pipeline_parallel_degree: 2}
)";

/// The estimate of `base` with `changes` merged into it.
Estimate edited(const char* base, const std::string& changes) {
  return Evaluator({.log_level = 0}, merged(parse(base), parse("{ " + changes + " }"))).estimate();
}

}  // namespace

TEST_CASE("a legacy MindFormers file", "[mindspore_readers]") {
  const Estimate estimate = estimate_text(kLegacy);
  const Value& job = estimate.job;
  CHECK(job["runtime"] == "mindspore");
  CHECK(job["ffn"] == 28672);
  CHECK(job["top_k"] == 1);
  CHECK(job["devices"] == 16);
  CHECK(job["global_batch"] == 2 * 8 * 4);
  CHECK(job["capacity"] == 52.5 * kGiB);
  CHECK(estimate.warnings.empty());
  // 16-bit weights and fp32 moments over four ranks; whole 16-bit gradients.
  CHECK(estimate.stages[0].static_bytes ==
        estimate.stages[0].parameters * (2 + 8) / 4 + estimate.stages[0].parameters * 2);
}

TEST_CASE("MindFormers' batch and degrees follow its own rules", "[mindspore_readers]") {
  CHECK(edited(kLegacy, "parallel_config: {pipeline_stage: 1}").job["micro_batches"] == 3);
  CHECK(edited(kLegacy, "micro_batch_interleave_num: 2").job["micro_batch"] == 4);
  CHECK(edited(kLegacy, "use_parallel: False").job["devices"] == 1);
  CHECK(edited(kLegacy, "model: {model_config: {pp_interleave_num: 2}}").job["vpp"] == 1);
  CHECK(edited(kLegacy, "parallel_config: {pipeline_stage: 1}").job["replicate_vocab"] == true);
  CHECK(edited(kLegacy, "parallel_config: {vocab_emb_dp: True}").job["replicate_vocab"] == false);
  CHECK_THAT(
      join(edited(kLegacy,
                  "parallel: {parallel_optimizer_config: {optimizer_weight_shard_size: 256}}")
               .assumptions),
      Contains("clamped"));
}

TEST_CASE("legacy offsets count MTP layers, and mcore's do not", "[mindspore_readers]") {
  const std::string mtp = "model: {model_config: {intermediate_size: 512, mtp_depth: 1, offset: ";
  CHECK(by_stage(edited(kLegacy, mtp + "[1, 0]}}"), &StageEstimate::layers) == std::vector{5, 3});
  CHECK(by_stage(edited(kLegacy, "use_legacy: False, " + mtp + "[-1, 1]}}"),
                 &StageEstimate::layers) == std::vector{3, 5});
  CHECK_THROWS_WITH(edited(kLegacy, mtp + "0}}"), Contains("offset"));
}

TEST_CASE("selective counts overlap the full ones", "[mindspore_readers]") {
  const Estimate counted =
      edited(kLegacy, "recompute_config: {recompute: [1, 0], select_recompute: [3, 2]}");
  CHECK(by_stage(counted, &StageEstimate::selective_recompute) == std::vector{2, 2});
  const Estimate mixed =
      edited(kLegacy,
             R"(recompute_config: {select_recompute: {'feed_forward\.mul': [2, 0], 'odd\.op': True},
                  select_comm_recompute: [1, 0]})");
  CHECK(to_text(mixed.job["recompute_ranges"].list().at(0)["ops"]) == "[ffn_act,gather]");
  CHECK(to_text(mixed.job["recompute_ranges"].list().at(1)["ops"]) == "[ffn_act]");
  CHECK_THAT(join(mixed.unmodelled), Contains("odd"));
}

TEST_CASE("LoRA trains only its adapters", "[mindspore_readers]") {
  const Estimate lora = edited(kLegacy,
                               "model: {model_config: {pet_config: {pet_type: lora, lora_rank: 4, "
                               "target_modules: '.*wq|.*wo'}}}");
  CHECK(lora.trainable_parameters == 8 * 2 * 4 * (8192 + 8192));
}

TEST_CASE("the plugin supplies what an mcore DeepSeek file leaves out", "[mindspore_readers]") {
  const Estimate estimate = estimate_text(
      "use_legacy: False\nparallel_config: {data_parallel: 1}\nmodel:\n  model_config: "
      "{model_type: deepseek_v3, "
      "num_hidden_layers: 4, hidden_size: 256, intermediate_size: 512, vocab_size: 1000, surprise: "
      "1}");
  CHECK(estimate.job["experts"] == 256);
  CHECK(estimate.job["heads"] == 128);
  CHECK_THAT(join(estimate.warnings), Contains("'surprise'"));
}

TEST_CASE("base_config replaces whole keys, and the file merges on top", "[mindspore_readers]") {
  const Folder folder;
  folder.write("first.yaml", kLegacy);
  folder.write("sub/second.yaml", "parallel_config: {data_parallel: 2}");
  const std::string path = folder.write(
      "sub/run.yaml",
      "base_config: [../first.yaml, second.yaml]\nmodel: {model_config: {num_layers: 3}}");
  const Value job = Evaluator(path).estimate().job;
  CHECK(job["devices"] == 2);
  CHECK(job["layers"] == 3);
  CHECK(job["hidden"] == 8192);
  CHECK_THROWS_WITH(Evaluator(folder.write("loop.yaml", "base_config: loop.yaml")),
                    Contains("cycle"));
}

TEST_CASE("a HyperParallel file", "[mindspore_readers]") {
  const Value job = estimate_text(kHyperParallel).job;
  CHECK(job["dp"] == 6);
  CHECK(job["seq"] == 512);
  CHECK(job["micro_batches"] == 2);
  CHECK(job["capacity"] == 64 * kGiB);
  CHECK(job["sharding"] == "zero3");
  const Estimate interleaved =
      edited(kHyperParallel,
             "model: {config_overrides: {offset: [3, -1], full_rec: [1, 0]}}, train: {accelerator: "
             "{pp_interleave_num: 2}, gradient_checkpointing: {activation_checkpoint: full}}");
  CHECK(to_text(interleaved.job["layers_per_chunk"]) == "[[3,1],[4,1]]");
  CHECK(by_stage(interleaved, &StageEstimate::full_recompute) == std::vector{1, 0});
}

TEST_CASE("a second file changes only what it states", "[mindspore_readers]") {
  const Folder folder;
  const Words files = {folder.write("base.yaml", kLegacy),
                       folder.write("over.yaml", "parallel_config: {model_parallel: 4}")};
  Evaluator both(EvaluatorOptions{.files = files});
  CHECK(both.estimate().peak_bytes ==
        edited(kLegacy, "parallel_config: {model_parallel: 4}").peak_bytes);
}

TEST_CASE("a misspelt key gets a warning in any section that sets memory", "[mindspore_readers]") {
  CHECK_THAT(join(edited(kLegacy, "parallel: {enable_parallel_optimiser: True}").warnings),
             Contains("optimiser"));
  CHECK_THAT(
      join(edited(kHyperParallel, "train: {gradient_checkpointing: {activation_checkpont: full}}")
               .warnings),
      Contains("checkpont"));
}

TEST_CASE("formats that memest cannot read are refused by name", "[mindspore_readers]") {
  CHECK_THROWS_WITH(estimate_text("distribute_parallel_config: {a: 1}"),
                    Contains("mindformers-v2"));
  CHECK_THROWS_WITH(estimate_text("layers: 2"), Contains("memest: 1"));
}

}  // namespace memest::test
