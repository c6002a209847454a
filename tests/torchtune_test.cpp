// Expected values follow torchtune's recipes/*.py and torchtune/modules.

#include "support/recipes.hpp"

namespace memest::test {
namespace {

std::string torchtune_config(const std::string& model, const std::string& keys = "",
                             const std::string& optimizer = "torch.optim.AdamW") {
  return fmt::format(
      "model: {{_component_: torchtune.models.llama3_1.{}}}\noptimizer: {{_component_: {}}}\n"
      "tokenizer: {{max_seq_len: 256}}\nbatch_size: 2\ndtype: bf16\n{}\n",
      model, optimizer, keys);
}

Estimate torchtune(const std::string& model, const std::string& keys = "",
                   const std::string& set = "") {
  return RecipeFolder().estimate(torchtune_config(model, keys), set);
}

TEST_CASE("A torchtune config trains in pure bf16, under FSDP2 on several devices", "[torchtune]") {
  const Estimate alone = torchtune("llama3_1_8b");
  check_job_has(alone,
                "seq: 256, micro_batch: 2, precision: bf16, sharding: none, recompute: none, "
                "optimizer: adamw_foreach, repeat_kv: true, lora_rank: 0");
  CHECK(alone.warnings.empty());
  CHECK_THAT(join(alone.assumptions, "\n"), Contains("meta-llama/Llama-3.1-8B"));
  check_job_has(
      torchtune("llama3_1_8b", "custom_sharded_layers: [tok_embeddings, output]", "devices: 4"),
      "sharding: fsdp, fsdp_version: 2, fsdp_wraps_ends: true, precision: bf16");
  check_job_has(torchtune("llama3_1_8b", "fsdp_cpu_offload: True"),
                "sharding: fsdp, offload_params: true, offload_optimizer: true");
}

TEST_CASE("A torchtune builder's prefix gives the method", "[torchtune]") {
  check_job_has(torchtune("lora_llama3_1_8b, lora_attn_modules: [k_proj, output_proj]"),
                "lora_rank: 8, lora_targets: [k_proj, o_proj], adapter_bytes: 2, quantize: none");
  check_job_has(torchtune("qlora_llama3_1_8b, lora_attn_modules: [q_proj], lora_rank: 4, "
                          "apply_lora_to_mlp: True, apply_lora_to_output: True, use_dora: True"),
                "lora_rank: 4, quantize: nf4, dora: true, "
                "lora_targets: [q_proj, gate_proj, up_proj, down_proj, lm_head]");
}

TEST_CASE("torchtune steps in backward only without adapters", "[torchtune]") {
  const std::string key = "optimizer_in_bwd: True\n";
  check_job_has(torchtune("llama3_1_8b", key), "optimizer_in_backward: true");
  check_job_has(torchtune("llama3_1_8b", key, "lora_rank: 8"),
                "optimizer_in_backward: false, adapter_bytes: 2");
  CHECK_THROWS_WITH(torchtune("llama3_1_8b", key + "gradient_accumulation_steps: 2"),
                    Contains("cannot accumulate"));
}

TEST_CASE("torchtune's losses and optimizers", "[torchtune]") {
  const std::string linear = "loss: {_component_: torchtune.modules.loss.LinearCrossEntropyLoss}\n";
  // Two rows of 256 tokens, in eight chunks.
  check_job_has(torchtune("llama3_1_8b", linear), "loss: unfused, loss_rows: 64");
  check_job_has(torchtune("llama3_1_8b", linear + "compile: {model: False}"),
                "loss: in_place, loss_rows: 64, fused_norm: false");
  check_job_has(torchtune("llama3_1_8b", "loss: {_component_: torchtune.rlhf.loss.DPOLoss}"),
                "objective: dpo, logit_bytes: 4");
  check_job_has(
      RecipeFolder().estimate(torchtune_config("llama3_1_8b", "", "bitsandbytes.optim.PagedAdamW")),
      "optimizer: adamw, paged_optimizer: true, moment_bytes: 4");
}

TEST_CASE("torchtune's single-device recipes offload no weights", "[torchtune]") {
  const RecipeFolder folder;
  folder.write("job.yaml", torchtune_config("llama3_1_8b", "fsdp_cpu_offload: true"));
  const auto under = [&](const std::string& recipe) {
    return folder.estimate("tune run " + recipe + " --config job\n", "", "run.sh");
  };
  check_job_has(under("full_finetune_single_device"), "offload_params: false");
  check_job_has(under("full_finetune_distributed"), "offload_params: true");
}

TEST_CASE("tune run gives the devices, and overrides its config", "[torchtune]") {
  const RecipeFolder folder;
  folder.write("job.yaml", torchtune_config("llama3_1_8b"));
  check_job_has(folder.estimate("tune run --nnodes 2 --nproc_per_node 4 full_finetune_distributed "
                                "--config job batch_size=1 dataset.packed=True\n",
                                "", "run.sh"),
                "devices: 8, sharding: fsdp, micro_batch: 1, seq: 256, attention: flash");
}

TEST_CASE("A torchtune teacher is listed, and a config for inference is refused", "[torchtune]") {
  const Estimate student = torchtune("llama3_1_8b", "teacher_model: {_component_: acme.large}");
  CHECK_THAT(join(student.unmodelled, "\n"), Contains("teacher's weights"));
  CHECK_THROWS_WITH(
      RecipeFolder().estimate("model: {_component_: torchtune.models.gemma.gemma_2b}"),
      Contains("not for training"));
}

}  // namespace
}  // namespace memest::test
