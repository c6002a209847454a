// Expected values follow Axolotl's utils/schemas and loaders/model.py.

#include "support/recipes.hpp"

namespace memest::test {
namespace {

Estimate axolotl(const std::string& keys, const std::string& set = "") {
  return RecipeFolder().estimate("{base_model: acme/toy, " + keys + "}", set);
}

std::string axolotl_lists(const std::string& keys) { return join(axolotl(keys).unmodelled, "\n"); }

TEST_CASE("Axolotl trains in pure bf16 without checkpointing by default", "[axolotl]") {
  const Estimate estimate = axolotl("model_type: LlamaForCausalLM, learning_rate: 0.001");
  check_job_has(estimate,
                "seq: 512, micro_batch: 1, micro_batches: 1, precision: bf16, recompute: none, "
                "attention: sdpa, optimizer: adamw, lora_rank: 0, objective: sft");
  CHECK(estimate.warnings.empty());
  check_job_has(axolotl("bf16: false"), "precision: fp32");
  check_job_has(axolotl("micro_batch_size: 2, batch_size: 8"), "micro_batches: 4");
}

TEST_CASE("Axolotl's adapter keys add up", "[axolotl]") {
  check_job_has(axolotl("adapter: qlora, load_in_4bit: true, lora_r: 4, lora_dropout: 0.1, "
                        "lora_target_modules: [self_attn.k_proj, lm_head], "
                        "lora_modules_to_save: [embed_tokens]"),
                "quantize: nf4, lora_rank: 4, lora_dropout: 0.1, lora_targets: [k_proj, lm_head], "
                "trained_ends: [embedding], precision: bf16");
  check_job_has(axolotl("adapter: lora, lora_target_linear: true, lora_target_modules: [lm_head]"),
                "lora_targets: [all_linear, lm_head]");
  check_job_has(axolotl("adapter: null, lora_r: 32"), "lora_rank: 0");
  check_job_has(axolotl("adapter: lora, load_in_4bit: true"), "quantize: none");
}

TEST_CASE("Axolotl's kernels count only with their plugin and objective", "[axolotl]") {
  const std::string cce = "plugins: [axolotl.integrations.cut_cross_entropy.CutCrossEntropyPlugin]";
  const std::string liger = "liger_fused_linear_cross_entropy: true, liger_rms_norm: true";
  check_job_has(axolotl(cce), "loss: chunked, loss_rows: 0");
  check_job_has(axolotl(cce + ", cut_cross_entropy: false"), "loss: unfused");
  check_job_has(axolotl(cce + ", rl: dpo"), "loss: unfused");
  check_job_has(axolotl(liger), "loss: unfused, fused_norm: false");
  check_job_has(axolotl(liger + ", plugins: [axolotl.integrations.liger.LigerPlugin]"),
                "loss: chunked, fused_norm: true");
  check_job_has(axolotl("chunked_cross_entropy: true", "seq: 1024"),
                "loss: in_place, loss_rows: 128");
  check_job_has(axolotl("flash_attention: true, gradient_checkpointing: offload"),
                "attention: flash, recompute: full, offload_activations: true");
}

TEST_CASE("Axolotl widens what FSDP1 trains, but not what FSDP2 trains", "[axolotl]") {
  const std::string first = "fsdp: [full_shard], fsdp_config: {fsdp_offload_params: true}";
  check_job_has(axolotl(first, "devices: 2"),
                "sharding: fsdp, fsdp_version: 1, precision: amp_bf16, offload_optimizer: true");
  check_job_has(axolotl(first, "devices: 2, lora_rank: 8"), "precision: bf16");
  check_job_has(axolotl("fsdp_version: 2, fsdp_config: {reshard_after_forward: false}, "
                        "dp_shard_size: 2, dp_replicate_size: 2"),
                "sharding: fsdp, precision: bf16, devices: 4, reshard_after_forward: false");
}

TEST_CASE("A DeepSpeed file on disk beats Axolotl's stock one of that name", "[axolotl]") {
  const std::string recipe = "{base_model: acme/toy, deepspeed: deepspeed_configs/zero2.json}";
  const RecipeFolder folder;
  const Estimate stock = folder.estimate(recipe, "devices: 2");
  check_job_has(stock, "sharding: zero2, offload_optimizer: true, precision: mixed_bf16");
  CHECK_THAT(join(stock.assumptions, "\n"), Contains("as the tool ships it"));
  std::filesystem::create_directory(folder.path("deepspeed_configs"));
  folder.write("deepspeed_configs/zero2.json", R"({"zero_optimization": {"stage": 2}})");
  check_job_has(folder.estimate(recipe, "devices: 2"), "offload_optimizer: false");
}

TEST_CASE("Axolotl's objectives", "[axolotl]") {
  check_job_has(axolotl("rl: orpo"), "objective: dpo, reference_model: none");
  check_job_has(axolotl("reward_model: true"), "objective: reward");
  check_job_has(axolotl("rl: grpo, trl: {use_vllm: true, beta: 0.1, max_completion_length: 64}"),
                "objective: grpo, completion: 64, reference_model: device, rollout_batch: 0, "
                "rollout_fraction: 0");
  check_job_has(axolotl("rl: grpo, trl: {use_vllm: true, vllm_mode: colocate}"),
                "rollout_fraction: 0.9, reference_model: none");
}

TEST_CASE("Axolotl's command line overrides its file", "[axolotl]") {
  const RecipeFolder folder;
  folder.write("job.yml", "{base_model: acme/toy, sequence_len: 256, micro_batch_size: 4}");
  for (const std::string command :
       {"axolotl train job.yml --num-processes 2",
        "accelerate launch --num_processes 2 -m axolotl.cli.train job.yml"}) {
    check_job_has(folder.estimate(command + " --micro-batch-size 2\n", "", "run.sh"),
                  "seq: 256, micro_batch: 2, devices: 2");
  }
}

TEST_CASE("What memest cannot price of Axolotl is listed or refused", "[axolotl]") {
  CHECK_THAT(axolotl_lists("tiled_mlp: true"), Contains("tiled_mlp"));
  CHECK_THAT(axolotl_lists("sequence_len: 64"), Contains("output layer in fp32"));
  CHECK_THAT(axolotl_lists("flash_attention: true"), !Contains("output layer in fp32"));
  CHECK_THROWS_WITH(axolotl("load_in_8bit: true"), Contains("only through an adapter"));
  CHECK_THROWS_WITH(axolotl("adapter: qlora"), Contains("needs load_in_4bit"));
}

}  // namespace
}  // namespace memest::test
