// Megatron's flags for hybrid, linear and sparse layers.

#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kHybridBase =
    "--hidden-size 256 --num-attention-heads 8 --seq-length 256 --vocab-size 1024 --bf16 "
    "--micro-batch-size 1 --disable-bias-linear --normalization RMSNorm --hidden-dropout 0 ";

Estimate with_layers(const std::string& flags, const std::string& set = "devices: 4") {
  return estimate_text(kHybridBase + flags, set);
}

std::string kinds_of(const Estimate& estimate) {
  std::vector<std::string> kinds;
  for (const StageEstimate& stage : estimate.stages) {
    for (const LayerEstimate& layer : stage.layer_log) {
      if (layer.kind != "embedding" && layer.kind != "output") kinds.push_back(layer.kind);
    }
  }
  return join(kinds, " ");
}

Bytes parameters_of_layer(const Estimate& estimate, int layer) {
  return estimate.stages[0].layer_log.at(1 + layer).parameters;
}

}  // namespace

TEST_CASE("each symbol of a hybrid pattern is one layer", "[megatron_layers]") {
  const Estimate estimate = with_layers(
      "--hybrid-layer-pattern 'M*-EG/*E' --num-experts 4 --mamba-num-heads 16 --mamba-head-dim 32 "
      "--mamba-state-dim 16 --mamba-num-groups 2");
  CHECK(kinds_of(estimate) == "mamba2 attention mlp experts delta_net mtp");
  CHECK(estimate.unmodelled.empty());
  constexpr Bytes inner = Bytes{16} * 32;
  constexpr Bytes convolved = inner + Bytes{2} * 2 * 16;
  CHECK(parameters_of_layer(estimate, 0) ==
        256 * (inner + convolved + 16) + inner * 256 + 5 * convolved + Bytes{3} * 16 + inner + 256);
  CHECK(parameters_of_layer(estimate, 1) == 4 * 256 * 256 + 256);
  CHECK(parameters_of_layer(estimate, 2) == 2 * 256 * 1024 + 256);
  CHECK_THROWS_WITH(with_layers("--hybrid-layer-pattern MX"), Contains("M for Mamba"));
  CHECK_THROWS_WITH(with_layers("--hybrid-layer-pattern 'M/*/-'"), Contains("must be alike"));
}

TEST_CASE("bars cut a hybrid pattern into chunks", "[megatron_layers]") {
  const Estimate estimate = with_layers(
      "--hybrid-layer-pattern 'M|M-|*|-M-' --pipeline-model-parallel-size 2 --global-batch-size 8");
  CHECK(to_text(estimate.job["layers_per_chunk"]) == "[[1,2],[1,3]]");
  CHECK_THROWS_WITH(with_layers("--hybrid-layer-pattern 'M|M|M' --pipeline-model-parallel-size 2"),
                    Contains("multiple of pp"));
}

TEST_CASE("the older ratios spread attention and MLPs evenly", "[megatron_layers]") {
  // Megatron's allocation gives M-MM*-M- for these.
  CHECK(kinds_of(with_layers(
            "--num-layers 8 --hybrid-attention-ratio 0.125 --hybrid-mlp-ratio 0.375")) ==
        "mamba2 mlp mamba2 mamba2 attention mlp mamba2 mlp");
}

TEST_CASE("linear attention takes all but every n-th layer", "[megatron_layers]") {
  const std::string expected = "linear_layer linear_layer attention_layer linear_layer";
  const std::string variant = "--num-layers 4 --experimental-attention-variant gated_delta_net ";
  CHECK(kinds_of(with_layers(variant + "--linear-attention-freq 3")) == expected);
  CHECK(kinds_of(with_layers(variant + "--linear-attention-freq '[1,1,0,1]'")) == expected);
  CHECK_THROWS_WITH(with_layers(variant), Contains("--linear-attention-freq"));
  const Estimate mindspeed = with_layers(
      "--num-layers 4 --full-attention-interval 3 --spec "
      "mindspeed_llm.tasks.models.spec.qwen3_next_spec layer_spec");
  CHECK(kinds_of(mindspeed) == expected);
  CHECK(mindspeed.job["scan_kernel"] == "reference");
  CHECK(parameters_of_layer(mindspeed, 2) == 5 * 256 * 256 + 2 * 256 * 1024 + 2 * 256);
}

TEST_CASE("layers that share a choice of keys have no indexer", "[megatron_layers]") {
  const std::string sparse =
      "--num-layers 4 --multi-latent-attention --q-lora-rank 32 --experimental-attention-variant "
      "dsa "
      "--dsa-indexer-n-heads 4 --dsa-indexer-head-dim 16 --dsa-indexer-topk 64 "
      "--dsa-indexer-topk-freq 2 ";
  const Estimate estimate = with_layers(sparse);
  CHECK(kinds_of(estimate) == "indexed_layer sparse_layer indexed_layer sparse_layer");
  CHECK(parameters_of_layer(estimate, 0) - parameters_of_layer(estimate, 1) ==
        32 * 4 * 16 + 256 * 16 + 256 * 4 + 2 * 16);
  CHECK(estimate.job["attention"] == "eager");
  const Estimate fused = with_layers(sparse + "--dsa-kernel-backend tilelang");
  // The probabilities in fp32 and in bf16 give way to a log-sum-exp.
  CHECK(estimate.stages[0].layer_log.at(2).saved_bytes -
            fused.stages[0].layer_log.at(2).saved_bytes ==
        Bytes{256} * 8 * (6 * 256 - 4));
}

TEST_CASE("latent experts and the output gate come from their flags", "[megatron_layers]") {
  const Estimate plain = with_layers("--num-layers 1 --num-experts 4");
  const Estimate latent =
      with_layers("--num-layers 1 --num-experts 4 --moe-latent-size 64 --attention-output-gate");
  CHECK(latent.parameters - plain.parameters ==
        256 * 256 + 2 * 256 * 64 - 4 * 2 * 1024 * (256 - 64));
  CHECK(latent.unmodelled.empty());
}

TEST_CASE("flags that matter only with others are listed only then", "[megatron_layers]") {
  const auto left_out = [](const std::string& flags) {
    return join(with_layers(flags).unmodelled);
  };
  CHECK(left_out("--num-layers 2 --first-last-layers-bf16").empty());
  const std::string exchange =
      "--hybrid-layer-pattern ME --num-experts 4 --expert-model-parallel-size 4 "
      "--moe-token-dispatcher-type flex --moe-flex-dispatcher-backend hybridep ";
  CHECK_THAT(left_out(exchange), Contains("beyond an even share"));
  CHECK_THAT(left_out(exchange + "--moe-router-force-load-balancing"), !Contains("even share"));
  const std::string sparse =
      "--num-layers 2 --multi-latent-attention --enable-dsa-indexer --use-sparse-flash-attn ";
  CHECK_THAT(left_out(sparse), Contains("dense scores"));
  CHECK(left_out(sparse + "--use-fused-lightning-indexer --use-fused-lightning-indexer-loss")
            .empty());
}

TEST_CASE("a spec that memest does not know is listed", "[megatron_layers]") {
  CHECK_THAT(
      join(with_layers(
               "--num-layers 2 --spec mindspeed_llm.tasks.models.spec.longcat_spec layer_spec")
               .unmodelled),
      Contains("--spec"));
  CHECK(with_layers("--hybrid-layer-pattern M- --spec megatron.core.models.mamba.mamba_layer_specs "
                    "mamba_stack_spec")
            .unmodelled.empty());
}

}  // namespace memest::test
