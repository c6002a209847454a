// Real runs, so that accuracy cannot slip unnoticed. Sizes are MiB.

#include "support/support.hpp"

namespace memest::test {
namespace {

struct MeasuredRun {
  std::string flags;
  const char* cluster;
  int stage;
  double peak;
  double percent;  ///< The error allowed.
};

void check_peaks(const std::vector<MeasuredRun>& runs) {
  for (const MeasuredRun& run : runs) {
    CAPTURE(run.flags);
    const Estimate estimate = estimate_text(run.flags, run.cluster);
    CHECK(static_cast<double>(estimate.stages.at(run.stage).peak_bytes) / kMiB ==
          Approx(run.peak).epsilon(run.percent / 100));
    CHECK(estimate.unmodelled.empty());
  }
}

constexpr const char* kModern =
    "--bf16 --swiglu --normalization RMSNorm --position-embedding-type rope --disable-bias-linear "
    "--untie-embeddings-and-output-weights --attention-dropout 0 --hidden-dropout 0 "
    "--sequence-parallel "
    "--use-distributed-optimizer --micro-batch-size 1 --seq-length 4096 ";

}  // namespace

// Measured by Moore Threads on 8 x B200, and published with SimuMax.
TEST_CASE("peaks of large runs", "[measured_megatron]") {
  const std::string common = std::string(kModern) +
                             "--cross-entropy-loss-fusion --cross-entropy-fusion-impl te "
                             "--no-create-attention-mask-in-dataloader ";
  const std::string llama =
      common +
      "--num-layers 12 --hidden-size 8192 --ffn-hidden-size 28672 --num-attention-heads 64 "
      "--group-query-attention --num-query-groups 8 --vocab-size 128257 --global-batch-size 16 ";
  const std::string deepseek =
      common +
      "--num-layers 4 --hidden-size 7168 --ffn-hidden-size 18432 --num-attention-heads 128 "
      "--vocab-size 129281 "
      "--multi-latent-attention --q-lora-rank 1536 --kv-lora-rank 512 --qk-layernorm --num-experts "
      "256 "
      "--moe-router-topk 8 --moe-ffn-hidden-size 2048 --moe-shared-expert-intermediate-size 2048 "
      "--moe-layer-freq [0]+[1]*3 --moe-token-dispatcher-type alltoall "
      "--moe-expert-capacity-factor 1 "
      "--moe-grouped-gemm --moe-permute-fusion --global-batch-size 32 ";
  const char* b200 = "devices: 8, device: B200";
  check_peaks({
      {llama + "--pipeline-model-parallel-size 2", b200, 0, 68149.2, 0.2},
      {llama + "--pipeline-model-parallel-size 2", b200, 1, 64479.5, 0.05},
      {llama + "--tensor-model-parallel-size 8", b200, 0, 28965.4, 0.05},
      {llama + "--context-parallel-size 8 --cp-comm-type a2a --seq-length 131072", b200, 0,
       151539.4, 0.05},
      {deepseek + "--expert-model-parallel-size 8", b200, 0, 106803.8, 0.5},
      {deepseek + "--expert-model-parallel-size 4 --pipeline-model-parallel-size 2", b200, 0,
       72948.5, 1},
  });
}

// Recorded by NVIDIA's functional tests of Megatron-LM, on the last stage.
TEST_CASE("peaks of Megatron's own test runs", "[measured_megatron]") {
  const std::string gpt =
      "--num-layers 12 --hidden-size 512 --num-attention-heads 8 --seq-length 1024 --vocab-size "
      "50257 "
      "--micro-batch-size 4 --global-batch-size 32 --deterministic-mode "
      "--no-gradient-accumulation-fusion ";
  const std::string moe =
      gpt +
      "--bf16 --disable-bias-linear --num-experts 8 --moe-ffn-hidden-size 1024 --moe-grouped-gemm "
      "--moe-router-dtype fp32 --expert-model-parallel-size 8 --use-distributed-optimizer ";
  const char* h100 = "devices: 8, device: H100";
  check_peaks({
      {gpt + "--bf16 --use-distributed-optimizer", h100, 0, 2566.1, 0.1},
      {gpt + "--bf16 --use-distributed-optimizer", "devices: 4, device: GB200", 0, 2706.7, 0.1},
      {gpt + "--fp16 --use-distributed-optimizer --transformer-impl local", h100, 0, 4394.3, 0.1},
      {gpt + "--bf16 --recompute-granularity full --recompute-method uniform", h100, 0, 2442.7,
       0.5},
      {gpt + "--bf16 --pipeline-model-parallel-size 4 --num-layers-per-virtual-pipeline-stage 1 "
             "--attention-backend unfused",
       h100, 3, 3968.4, 1},
      {moe, h100, 0, 3203.8, 2},
      {moe + "--optimizer muon", h100, 0, 3102.5, 1},
      {gpt +
           "--bf16 --micro-batch-size 2 --global-batch-size 128 --tensor-model-parallel-size 2 "
           "--pipeline-model-parallel-size 2 --sequence-parallel --tp-comm-overlap "
           "--use-distributed-optimizer "
           "--normalization RMSNorm --fp8-format hybrid --fp8-recipe tensorwise --fp8-param-gather",
       h100, 1, 842.8, 1.5},
      {std::string(kModern) +
           "--num-layers 32 --hidden-size 4096 --ffn-hidden-size 14336 --num-attention-heads 32 "
           "--group-query-attention --num-query-groups 8 --vocab-size 32000 --num-experts 8 "
           "--moe-grouped-gemm "
           "--moe-token-dispatcher-type alltoall --tensor-model-parallel-size 2 "
           "--pipeline-model-parallel-size 4 "
           "--expert-model-parallel-size 8 --expert-tensor-parallel-size 1 --global-batch-size 256 "
           "--num-layers-per-virtual-pipeline-stage 1",
       "devices: 64, device: H100", 3, 33861.0, 1},
  });
}

// Whole-device readings on H100, from vuiseng9/megatron-tutorials.
TEST_CASE("the range covers what the device shows, and a run that failed does not fit",
          "[measured_megatron]") {
  const std::string gpt2_xl =
      "--num-layers 48 --hidden-size 1600 --num-attention-heads 25 --seq-length 1024 "
      "--vocab-size 50257 --bf16 --micro-batch-size ";
  const char* one_h100 = "devices: 1, device: H100";
  for (const auto& [batch, shown] : {std::pair("1", 33300), std::pair("15", 78500)}) {
    const Estimate estimate = estimate_text(gpt2_xl + batch, one_h100);
    CHECK(estimate.required_range[0] <= shown * (Bytes{1} << 20));
    CHECK(estimate.required_range[1] >= shown * (Bytes{1} << 20));
  }
  CHECK(estimate_text(gpt2_xl + "16", one_h100).verdict != Verdict::fits);
}

}  // namespace memest::test
