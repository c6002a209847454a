// The expected fields are read off each tool's source; docs/recipes.md names the versions.

#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kRecipeModel = R"({"model_type": "llama", "num_hidden_layers": 4,
  "hidden_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 160,
  "vocab_size": 1024})";

/// A folder in which `tiny` is a model.
class Recipes {
 public:
  Recipes() {
    std::filesystem::create_directory(folder_.path("tiny"));
    folder_.write("tiny/config.json", kRecipeModel);
  }
  std::string write(const std::string& name, const std::string& text) const {
    return folder_.write(name, text);
  }
  static Estimate estimate(const Words& files, const std::string& set = "") {
    return Evaluator(
               {.files = files, .set = parse("{device: H100, " + set + "}").map(), .log_level = 0})
        .estimate();
  }

 private:
  Folder folder_;
};

/// `keys` stand in a YAML file beside the key that names the model.
Estimate from_keys(const std::string& model_key, const std::string& keys, const std::string& set) {
  const Recipes recipes;
  return Recipes::estimate(
      {recipes.write("job.yaml", fmt::format("{{{}: tiny, {}}}", model_key, keys))}, set);
}
Estimate llama_factory(const std::string& keys, const std::string& set = "") {
  return from_keys("model_name_or_path", "template: default, " + keys, set);
}
Estimate trl_yaml(const std::string& keys, const std::string& set = "") {
  return from_keys("model_name_or_path", keys, set);
}
Estimate from_command(const std::string& line, const std::string& set = "") {
  const Recipes recipes;
  return Recipes::estimate({recipes.write("run.sh", line + "\n")}, set);
}

void check_read_as(const Estimate& estimate, const std::string& fields) {
  const Value expected = parse("{ " + fields + " }");
  for (const auto& [name, value] : expected.map()) {
    INFO(fields << ": " << name);
    CHECK(to_text(estimate.job[name]) == to_text(value));
  }
  CHECK(join(estimate.warnings).empty());
}

TEST_CASE("LLaMA-Factory defaults to LoRA with checkpointing", "[trainer_recipes]") {
  check_read_as(llama_factory("bf16: true, gradient_checkpointing: false"),
                "objective: sft, seq: 2048, micro_batch: 8, lora_rank: 8, recompute: full, "
                "lora_targets: [all_linear], precision: bf16, autocast: true, attention: sdpa");
  check_read_as(llama_factory("disable_gradient_checkpointing: true, flash_attn: fa2, "
                              "lora_target: 'q_proj,up_proj', additional_target: lm_head"),
                "recompute: none, attention: flash, lora_targets: [q_proj, up_proj], "
                "trained_ends: [output]");
  check_read_as(llama_factory("quantization_bit: 4, double_quantization: false"),
                "quantize: nf4, quantized_bytes: 0.5625");
}

TEST_CASE("LLaMA-Factory widens the weights that it trains", "[trainer_recipes]") {
  const std::string full = "finetuning_type: full, bf16: true";
  check_read_as(llama_factory(full), "precision: amp_bf16, lora_rank: 0");
  check_read_as(llama_factory(full + ", pure_bf16: true"), "precision: bf16");
  check_read_as(llama_factory(full + ", deepspeed: {zero_optimization: {stage: 3}}", "devices: 2"),
                "precision: mixed_bf16, sharding: zero3, autocast: false");
  check_read_as(llama_factory(full + ", deepspeed: {zero_optimization: {stage: 0}}"),
                "precision: mixed_bf16, sharding: none");
  check_read_as(llama_factory("finetuning_type: freeze, bf16: true"),
                "precision: bf16, trained_layers: 2, trained_bytes: 4");
}

TEST_CASE("An option gives what the same edit to a recipe gives", "[trainer_recipes]") {
  const auto peak = [](const Estimate& estimate) { return estimate.stages[0].peak_bytes; };
  CHECK(peak(llama_factory("finetuning_type: full, bf16: true", "lora_rank: 16")) ==
        peak(llama_factory("finetuning_type: lora, lora_rank: 16, bf16: true")));
  CHECK(peak(llama_factory("bf16: true", "loss: chunked")) ==
        peak(llama_factory("bf16: true, enable_liger_kernel: true")));
  CHECK(peak(trl_yaml("dtype: bfloat16", "lora_rank: 16, quantize: nf4")) ==
        peak(trl_yaml("dtype: bfloat16, use_peft: true, load_in_4bit: true")));
}

TEST_CASE("LLaMA-Factory's preference stages keep fp32 logits", "[trainer_recipes]") {
  check_read_as(llama_factory("stage: dpo, enable_liger_kernel: true"),
                "objective: dpo, loss: unfused, fused_norm: true, logit_bytes: 4, "
                "reference_model: device");
  check_read_as(llama_factory("stage: dpo, pref_loss: simpo"), "reference_model: none");
  check_read_as(llama_factory("stage: rm"), "objective: reward, logit_bytes: 4");
}

TEST_CASE("A recipe lists or refuses what is not priced", "[trainer_recipes]") {
  CHECK_THAT(join(llama_factory("finetuning_type: full, use_galore: true").unmodelled),
             Contains("use_galore") && Contains("(saves memory)"));
  CHECK_THAT(join(llama_factory("additional_target: mlp").unmodelled),
             Contains("priced without it (adds memory)"));
  CHECK_THAT(join(llama_factory("cutof_len: 512").warnings), Contains("cutoff_len"));
  CHECK_THROWS_WITH(llama_factory("export_dir: out"), Contains("exports a model"));
  CHECK_THROWS_WITH(llama_factory("stage: sfft"), Contains("sft"));
}

TEST_CASE("A command line reads as its YAML does", "[trainer_recipes]") {
  const std::string fields = "objective: kto, seq: 512, lora_rank: 4, devices: 2";
  check_read_as(llama_factory("stage: kto, cutoff_len: 512, lora_rank: 4", "devices: 2"), fields);
  check_read_as(from_command("CUDA_VISIBLE_DEVICES=0,1 llamafactory-cli train --stage kto "
                             "--model_name_or_path tiny --cutoff_len 512 --lora_rank 4"),
                fields);
  const Recipes recipes;
  recipes.write("job.yaml", "{model_name_or_path: tiny, stage: kto, cutoff_len: 512}");
  check_read_as(Recipes::estimate({recipes.write(
                    "run.sh", "NPROC_PER_NODE=2 llamafactory-cli train job.yaml lora_rank=4\n")}),
                fields);
}

TEST_CASE("A plain Trainer script takes the Trainer's defaults", "[trainer_recipes]") {
  const std::string script = "torchrun --nproc_per_node 2 train.py --model_name_or_path tiny ";
  check_read_as(from_command(script + "--block_size 256"),
                "seq: 256, micro_batch: 8, recompute: none, precision: fp32, devices: 2");
  check_read_as(from_command(script + "--bf16 --fsdp 'full_shard auto_wrap offload'"),
                "precision: amp_bf16, sharding: fsdp, fsdp_version: 1, offload_params: true");
  check_read_as(from_command(script + "--use_peft"), "lora_rank: 16, recompute: full");
}

TEST_CASE("TRL's defaults depend on the age of the recipe's keys", "[trainer_recipes]") {
  check_read_as(trl_yaml("output_dir: out"),
                "objective: sft, seq: 1024, precision: amp_bf16, recompute: full, loss: chunked, "
                "loss_rows: 256, fused_norm: false");
  check_read_as(trl_yaml("torch_dtype: bfloat16, max_seq_length: 512"),
                "seq: 512, precision: bf16, recompute: none, loss: unfused, "
                "optimizer: adamw_foreach");
  check_read_as(trl_yaml("use_vllm: true"),
                "objective: grpo, seq: 1024, completion: 512, reference_model: none, "
                "rollout_fraction: 0.3");
  check_read_as(trl_yaml("use_vllm: true, max_prompt_length: 128"),
                "seq: 384, reference_model: device, rollout_fraction: 0, rollout_batch: 0");
}

TEST_CASE("TRL's command picks the objective, else the keys do", "[trainer_recipes]") {
  check_read_as(trl_yaml("beta: 0.1"), "objective: dpo, loss: unfused");
  check_read_as(trl_yaml("beta: 0.1, desirable_weight: 2"), "objective: kto");
  check_read_as(trl_yaml("beta: 0.1, precompute_ref_log_probs: true"), "reference_model: none");
  check_read_as(from_command("trl kto --model_name_or_path tiny --beta 0.1"), "objective: kto");
  check_read_as(from_command("trl sft --model_name_or_path tiny --accelerate_config zero3"),
                "sharding: zero3, devices: 8, precision: mixed_bf16");
  check_read_as(from_command("trl reward --model_name_or_path tiny --use_peft --load_in_4bit"),
                "objective: reward, quantize: nf4, adapter_bytes: 2, lora_dropout: 0.05");
}

TEST_CASE("ms-swift accumulates up to 16 sequences a step", "[trainer_recipes]") {
  check_read_as(from_command("swift sft --model tiny --max_length 256"),
                "micro_batch: 1, micro_batches: 16, lora_rank: 8, lora_targets: [all_linear], "
                "recompute: full, precision: bf16, autocast: true");
  // ceil(16 / 3 / 2)
  check_read_as(from_command("NPROC_PER_NODE=2 swift pt --model tiny --tuner_type full "
                             "--per_device_train_batch_size 3 --deepspeed zero2"),
                "devices: 2, micro_batches: 3, lora_rank: 0, sharding: zero2, "
                "zero_reduce_bucket: 200000000, precision: mixed_bf16");
  check_read_as(from_keys("model", "tuner_type: lora, fsdp: fsdp2", "devices: 4"),
                "micro_batches: 4, sharding: fsdp, fsdp_version: 2");
}

TEST_CASE("ms-swift's rlhf is DPO unless it says otherwise", "[trainer_recipes]") {
  const std::string rlhf = "swift rlhf --model tiny --max_length 256 ";
  check_read_as(from_command(rlhf), "objective: dpo, reference_model: device");
  check_read_as(from_command(rlhf + "--rlhf_type simpo"), "objective: dpo, reference_model: none");
  check_read_as(
      from_command(rlhf + "--rlhf_type grpo --use_vllm true --vllm_mode colocate "
                          "--sleep_level 1 --offload_model true --offload_optimizer true"),
      "seq: 768, completion: 512, micro_batches: 1, reference_model: device, "
      "rollout_fraction: 0.9, rollout_sleeps: true, parked: [weights, optimizer]");
}

TEST_CASE("An adapter's file stands alone, or lies over a recipe", "[trainer_recipes]") {
  const Recipes recipes;
  const std::string adapter = recipes.write(
      "adapter_config.json",
      R"({"peft_type": "LORA", "base_model_name_or_path": "tiny", "r": 4, "target_modules": null})");
  const Estimate alone = Recipes::estimate({adapter});
  check_read_as(alone, "lora_rank: 4, precision: bf16");
  // In each of 4 layers, q_proj is 64 x 64 and v_proj is 64 x 32.
  CHECK(alone.trainable_parameters == 4 * 4 * ((64 + 64) + (64 + 32)));
  const std::string recipe =
      recipes.write("job.yaml", "{model_name_or_path: tiny, stage: dpo, lora_rank: 32}");
  for (const Words& files : {Words{adapter, recipe}, Words{recipe, adapter}}) {
    check_read_as(Recipes::estimate(files),
                  "objective: dpo, lora_rank: 4, lora_targets: [q_proj, v_proj]");
  }
  CHECK_THROWS_WITH(Recipes::estimate({recipes.write("other.json", R"({"peft_type": "IA3"})")}),
                    Contains("only LORA"));
}

}  // namespace
}  // namespace memest::test
