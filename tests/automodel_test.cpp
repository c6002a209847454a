// Expected values follow NeMo Automodel's recipes/llm/train_ft.py and its components.

#include "support/recipes.hpp"

namespace memest::test {
namespace {

Estimate automodel(const std::string& keys, const std::string& set = "") {
  return RecipeFolder().estimate(
      "{model: {_target_: AutoModel.from_pretrained, pretrained_model_name_or_path: acme/toy}, "
      "step_scheduler: {local_batch_size: 2, global_batch_size: 16}, " +
          keys + "}",
      set);
}

TEST_CASE("Automodel shards a bf16 model, but not on one device", "[automodel]") {
  const Estimate several = automodel("dataset: {seq_length: 256}", "devices: 4");
  check_job_has(several,
                "seq: 256, micro_batch: 2, micro_batches: 2, sharding: fsdp, precision: bf16, "
                "reduce_bytes: 4, sync_each_batch: false, loss: unfused, recompute: none");
  CHECK(several.warnings.empty());
  check_job_has(automodel("seed: 1"), "sharding: none, micro_batches: 8");
}

TEST_CASE("Automodel's degrees give the devices, and its pipeline the micro-batch", "[automodel]") {
  check_job_has(automodel("distributed: {dp_size: 2, tp_size: 2, pp_size: 2, "
                          "pipeline: {pp_microbatch_size: 1, pp_schedule: 1f1b}}"),
                "devices: 8, tp: 2, pp: 2, micro_batch: 1, micro_batches: 8");
}

TEST_CASE("Automodel's ddp takes no other degree", "[automodel]") {
  CHECK_THAT(join(automodel("distributed: {strategy: ddp, cp_size: 2, dp_size: 1}").warnings),
             Contains("ddp has no"));
}

TEST_CASE("Automodel's adapters, packing and fused loss", "[automodel]") {
  check_job_has(automodel("peft: {dim: 4, target_modules: '*_proj'}, quantization: "
                          "{load_in_4bit: true}, packed_sequence: {packed_sequence_size: 512}, "
                          "loss_fn: {_target_: loss.FusedLinearCrossEntropy}"),
                "lora_rank: 4, lora_targets: [all_linear], quantize: nf4, seq: 512, "
                "attention: flash, loss: chunked");
  CHECK_THAT(join(automodel("teacher_model: {_target_: M}").unmodelled), Contains("teacher"));
}

}  // namespace
}  // namespace memest::test
