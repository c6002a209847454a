// Expected values follow verl's trainer/config and workers/fsdp_workers.py.

#include "support/recipes.hpp"

namespace memest::test {
namespace {

Estimate verl(const std::string& overrides) {
  return RecipeFolder().estimate(
      "python3 -m verl.trainer.main_ppo actor_rollout_ref.model.path=acme/toy " + overrides + "\n",
      "device: H100", "run.sh");
}

const std::string kVerlActor = " actor_rollout_ref.actor.";

TEST_CASE("verl defaults to PPO under FSDP, beside a sleeping engine", "[verl]") {
  const Estimate estimate = verl(kVerlActor + "ppo_micro_batch_size_per_gpu=4");
  check_job_has(
      estimate,
      "objective: ppo, devices: 8, seq: 1024, micro_batch: 4, micro_batches: 8, "
      "sharding: fsdp, fsdp_version: 1, precision: amp_bf16, recompute: full, "
      "reference_model: none, rollout_fraction: 0.5, rollout_sleeps: true, rollout_tp: 2");
  CHECK(estimate.warnings.empty());
}

TEST_CASE("verl's GRPO keeps its reference on the host, unless it has adapters", "[verl]") {
  const std::string grpo = "algorithm.adv_estimator=grpo" + kVerlActor + "use_kl_loss=True";
  check_job_has(verl(grpo + kVerlActor + "fsdp_config.optimizer_offload=True"),
                "objective: grpo, reference_model: host, parked: [optimizer]");
  check_job_has(verl(grpo + " actor_rollout_ref.model.lora_rank=4"),
                "reference_model: device, lora_targets: [all_linear]");
}

TEST_CASE("verl's critic has adapters only by its own key", "[verl]") {
  const std::string actor = "actor_rollout_ref.model.lora_rank=4";
  check_job_has(verl(actor), "whole_critic: true");
  check_job_has(verl(actor + " critic.model.lora_rank=4"), "whole_critic: false");
}

TEST_CASE("verl's micro-batch must divide a device's mini-batch", "[verl]") {
  CHECK_THROWS_WITH(verl(kVerlActor + "ppo_micro_batch_size_per_gpu=5"), Contains("multiple"));
}

TEST_CASE("verl's dynamic batch fills its limit of tokens", "[verl]") {
  check_job_has(verl(kVerlActor + "use_dynamic_bsz=True" + kVerlActor +
                     "ppo_max_token_len_per_gpu=4096 data.max_prompt_length=256 "
                     "data.max_response_length=256"),
                "seq: 512, micro_batch: 8");
}

TEST_CASE("verl runs Ulysses under FSDP1", "[verl]") {
  const Estimate estimate = verl(kVerlActor + "ulysses_sequence_parallel_size=2");
  check_job_has(estimate, "cp: 2, cp_algorithm: all_to_all, fsdp_version: 1");
  CHECK(estimate.warnings.empty());
}

TEST_CASE("verl's Megatron backend takes its degrees", "[verl]") {
  check_job_has(verl("--config-name=ppo_megatron_trainer.yaml" + kVerlActor +
                     "megatron.tensor_model_parallel_size=2"),
                "runtime: megatron, tp: 2, sequence_parallel: true, sharding: zero1");
}

TEST_CASE("verl's SFT trainer has no rollout", "[verl]") {
  check_job_has(RecipeFolder().estimate("torchrun --nproc_per_node 2 -m "
                                        "verl.trainer.fsdp_sft_trainer data.max_length=256\n",
                                        "", "run.sh"),
                "objective: sft, devices: 2, seq: 256, micro_batch: 4, fsdp_version: 2");
}

}  // namespace
}  // namespace memest::test
