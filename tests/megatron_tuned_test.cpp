// What Megatron's tuned recipes use. Every expected size is worked out from the toy model below.

#include "evaluator/session.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kTunedToy =
    "--num-layers 4 --hidden-size 512 --num-attention-heads 8 --ffn-hidden-size 1024 "
    "--seq-length 256 --vocab-size 1024 --micro-batch-size 2 --bf16 --disable-bias-linear "
    "--normalization RMSNorm --position-embedding-type rope --untie-embeddings-and-output-weights "
    "--hidden-dropout 0 --attention-dropout 0 --no-create-attention-mask-in-dataloader "
    "--use-distributed-optimizer ";
const std::string kTunedExperts =
    "--num-experts 64 --moe-router-topk 2 --moe-ffn-hidden-size 256 --moe-grouped-gemm "
    "--moe-permute-fusion ";

constexpr Bytes kToyTokens = 512;
constexpr Bytes kToyStream = kToyTokens * 512;  // elements, as the next three
constexpr Bytes kToyMatrices = 4 * 512 * 512 + 2 * 512 * 1024;
constexpr Bytes kTunedLayer = kToyMatrices + 2 * 512;
constexpr Bytes kTunedTable = 1024 * 512;

class Tuned {
 public:
  explicit Tuned(const std::string& flags, const std::string& set = "devices: 8, device: H100")
      : evaluator_(EvaluatorOptions{.files = {folder_.write("run.args", kTunedToy + flags)},
                                    .set = parse("{ " + set + " }").map(),
                                    .log_level = 0}),
        estimate_(evaluator_.estimate()) {}

  const Estimate& estimate() const { return estimate_; }
  const StageEstimate& stage() const { return estimate_.stages[0]; }
  Bytes at_peak(const std::string& name) const { return tensor(stage(), name); }
  const StageCost& cost() { return session_of(evaluator_).engine().stages()[0]; }
  std::string warnings() const { return join(estimate_.warnings); }

  /// Bytes of one layer's terms of this name and lifetime.
  double in_layer(int layer, std::string_view name, Life life) {
    double bytes = 0;
    for (const PlacedRun& run : session_of(evaluator_).engine().runs(0, 0)) {
      const int first = run.position[index_of(Where::layer)];
      if (run.block->key.role != Role::layer || layer < first || layer >= first + run.count)
        continue;
      for (const Term& term : run.block->terms)
        bytes += term.name == name && term.life == life ? term.size : 0;
    }
    return bytes;
  }

 private:
  Folder folder_;
  Evaluator evaluator_;
  Estimate estimate_;
};

}  // namespace

TEST_CASE("the tensor-parallel overlap registers twelve sequences", "[megatron_tuned]") {
  const std::string split = "--tensor-model-parallel-size 2 --sequence-parallel ";
  const std::string overlap = split + "--tp-comm-overlap ";
  CHECK(Tuned(split).cost().outside_pool == 0);
  CHECK(Tuned(overlap).cost().outside_pool == 24 * kToyStream);
  CHECK(Tuned(overlap + "--fp4-format e2m1").cost().outside_pool == 24 * kToyStream);
  CHECK(Tuned(overlap + "--fp8-format hybrid").cost().outside_pool == (8 + 4 * 2) * kToyStream);
  CHECK(Tuned(overlap + "--fp8-format hybrid --first-last-layers-bf16").cost().outside_pool ==
        (16 + 24) * kToyStream);
}

TEST_CASE("the experts' exchange has buffers outside the pool", "[megatron_tuned]") {
  const auto outside = [](const std::string& backend, int ep, const std::string& device) {
    return Tuned(fmt::format("{} --expert-model-parallel-size {} --moe-token-dispatcher-type flex "
                             "--moe-flex-dispatcher-backend {}",
                             kTunedExperts, ep, backend),
                 "devices: 32, device: " + device)
        .cost()
        .outside_pool;
  };
  constexpr Bytes kSlot = 2 * 512 + 2056;
  CHECK(outside("deepep", 1, "H100") == 0);
  CHECK(outside("deepep", 4, "H100") == kSlot * 10 * 4 * 256);
  CHECK(outside("deepep", 32, "H100") == kSlot * 10 * (8 * 288 + 4 * 256));
  // One NVLink domain of 32 ranks and 64 experts, and then four of 16 experts each.
  CHECK(outside("hybridep", 32, "GB200") == 32 * (2 * kToyStream + kToyTokens * 64 * 4));
  CHECK(outside("hybridep", 32, "H100") ==
        32 * (2 * kToyStream + kToyTokens * 16 * 4) + 10 * (2 * kToyStream));
  CHECK_THAT(join(Tuned(kTunedExperts + "--moe-token-dispatcher-type flex "
                                        "--moe-flex-dispatcher-backend ncclep")
                      .estimate()
                      .unmodelled),
             Contains("DeepEP's are priced"));
}

TEST_CASE("Megatron-FSDP keeps the ends gathered, and queues gradients", "[megatron_tuned]") {
  Tuned small("--use-megatron-fsdp");
  CHECK(small.estimate().unmodelled.empty());
  CHECK(small.at_peak("gathered weights of the embedding and the output") ==
        2 * (2 * kTunedTable + 512));
  const char* ahead = "weights gathered ahead";
  const char* queue = "whole gradients, queued for their reduction";
  const char* output = "whole gradient of the output matrix";
  // A window of 10^9 elements takes in the whole model.
  CHECK(small.in_layer(0, ahead, Life::forward_buffer) == 3 * (2 * kTunedLayer));
  CHECK(small.in_layer(1, ahead, Life::backward_buffer) == 2 * kTunedLayer);
  CHECK(small.in_layer(3, queue, Life::backward_buffer) == 0);
  CHECK(small.in_layer(0, queue, Life::backward_buffer) == 3 * (4 * kTunedLayer));
  CHECK(small.in_layer(0, output, Life::backward_buffer) == 4 * kTunedTable);

  // Three million elements hold one layer and the output, but not two layers.
  Tuned narrow(
      "--use-megatron-fsdp --suggested-communication-unit-size 3000000 "
      "--megatron-fsdp-grad-comm-dtype bf16");
  CHECK(narrow.in_layer(0, ahead, Life::forward_buffer) == 2 * kTunedLayer);
  CHECK(narrow.in_layer(0, queue, Life::backward_buffer) == 2 * (2 * kTunedLayer));
  CHECK(narrow.in_layer(1, output, Life::backward_buffer) == 2 * kTunedTable);
  CHECK(narrow.in_layer(0, output, Life::backward_buffer) == 0);

  Tuned whole("--use-megatron-fsdp --data-parallel-sharding-strategy optim_grads");
  CHECK(whole.in_layer(0, ahead, Life::forward_buffer) == 0);
  CHECK(whole.in_layer(2, queue, Life::backward_buffer) == 4 * kTunedLayer);
}

TEST_CASE("double buffers take the queue's place", "[megatron_tuned]") {
  const std::string flags = "--use-megatron-fsdp --fsdp-double-buffer ";
  Tuned plain(flags);
  CHECK(plain.at_peak("two lasting buffers of gathered weights") == 2 * (2 * kTunedLayer));
  CHECK(plain.at_peak("two lasting buffers of whole gradients") == 2 * (4 * kTunedLayer));
  CHECK(plain.in_layer(1, "gathered weights", Life::forward_buffer) == 0);
  const Tuned narrow(flags + "--fp8-format e4m3 --fp8-recipe mxfp8 --fp8-param-gather");
  CHECK(narrow.at_peak("two lasting buffers of their FP8 transposes") ==
        2 * kToyMatrices * 33 / 32);
  CHECK(Tuned("--use-megatron-fsdp --use-nccl-ub").estimate().job["megatron_fsdp"] ==
        "double_buffered");
}

TEST_CASE("Megatron-FSDP holds the master weights itself", "[megatron_tuned]") {
  constexpr Bytes kAll = 4 * kTunedLayer + 2 * kTunedTable + 512;
  const auto masters = [](const std::string& flags) {
    return Tuned("--use-megatron-fsdp " + flags).at_peak("master weights");
  };
  CHECK(masters("--use-precision-aware-optimizer") == 4 * kAll / 8);
  CHECK(masters("--megatron-fsdp-main-params-dtype auto") == 0);
  const std::string hybrid = "--num-distributed-optimizer-instances 2 ";
  CHECK(masters(hybrid) == 4 * kAll / 4);
  CHECK(masters(hybrid + "--outer-dp-sharding-strategy optim") == 4 * kAll / 8);
  // Copies that are quantised after the gather are whole, and on Hopper in both layouts.
  CHECK(Tuned("--use-megatron-fsdp --fp8-format hybrid").at_peak("weights in FP8") ==
        2 * (4 * kToyMatrices));
}

TEST_CASE("graphs of layers have static inputs for each pass in flight", "[megatron_tuned]") {
  const std::string pipeline = "--pipeline-model-parallel-size 2 --global-batch-size 64 ";
  const std::string graphs = pipeline + "--cuda-graph-impl transformer_engine ";
  const Bytes plain = Tuned(pipeline).stage().resident_bytes;
  // The first stage has two layers, and two micro-batches in flight.
  const Tuned attention(graphs + "--cuda-graph-modules attn");
  CHECK(attention.estimate().unmodelled.empty());
  CHECK(attention.stage().resident_bytes - plain == 4 * (2 * kToyStream + kToyTokens * 256));
  CHECK(Tuned(graphs + "--cuda-graph-scope mlp").stage().resident_bytes - plain ==
        4 * (2 * kToyStream));
  CHECK(Tuned(graphs).at_peak("output of the layer's graph") == 4 * (2 * kToyStream));
  CHECK(Tuned(pipeline + "--cuda-graph-modules attn").stage().resident_bytes == plain);
  CHECK_THROWS_WITH(Tuned(graphs + "--cuda-graph-modules atn"), Contains("did you mean 'attn'?"));
}

TEST_CASE("the pool of graphs lends nothing to the loss", "[megatron_tuned]") {
  // With this vocabulary the peak is in the loss. The pool's own is in the last layer's backward,
  // which adds the gradients of the activation's output and input, and has freed the first.
  Tuned layers("--vocab-size 65536 --cuda-graph-impl transformer_engine --cuda-graph-modules mlp");
  REQUIRE(layers.stage().peak.phase == "loss");
  CHECK(layers.cost().graph_pool == kToyTokens * 1024 * 2);
  CHECK(Tuned("--vocab-size 65536").cost().graph_pool == 0);
}

TEST_CASE("a graph of all passes lends nothing to the update", "[megatron_tuned]") {
  Tuned step("--cuda-graph-impl full_iteration --grad-reduce-in-bf16 --global-batch-size 64");
  CHECK(step.at_peak("every micro-batch's ids, labels and masks, for the graph") ==
        4 * kToyTokens * 28);
  // The fp32 copy of this rank's gradients.
  CHECK(step.cost().graph_pool == 4.0 * (4 * kTunedLayer + 2 * kTunedTable + 512) / 8);
}

TEST_CASE("fp4 takes nine sixteenths of a byte in each direction", "[megatron_tuned]") {
  Tuned copies("--fp4-format e2m1");
  CHECK(copies.estimate().unmodelled.empty());
  CHECK(copies.at_peak("weights in FP4") == 4 * kToyMatrices * 9 / 8);
  CHECK(copies.in_layer(0, "MLP input", Life::saved) == kToyStream * 9.0 / 16);
  CHECK(copies.at_peak("weights") -
            Tuned("--fp4-format e2m1 --fp4-param-gather").at_peak("weights") ==
        2 * (4 * kToyMatrices));
  CHECK_THROWS_WITH(Tuned("--fp4-format e2m1 --fp8-format e4m3"), Contains("keep one"));
}

TEST_CASE("the first and last layers can stay in 16 bits", "[megatron_tuned]") {
  Tuned ends(
      "--fp8-format hybrid --first-last-layers-bf16 --num-layers-at-start-in-bf16 0 "
      "--num-layers-at-end-in-bf16 3");
  CHECK(to_text(ends.estimate().job["fp8_layers"]) == "[1,0,0,0]");
  CHECK(ends.at_peak("weights in FP8") == 2 * kToyMatrices);
  CHECK(ends.in_layer(0, "MLP input", Life::saved) == kToyStream);
  CHECK(ends.in_layer(1, "MLP input", Life::saved) == 2 * kToyStream);
}

TEST_CASE("offloaded layers wait on the host", "[megatron_tuned]") {
  // Two norms' inputs and outputs, queries, keys, values, the attention output, and the MLP's two
  // of twice that width; then two norms' statistics and the log-sum-exp of eight heads.
  constexpr Bytes kKept = 12 * (2 * kToyStream) + (2 + 8) * kToyTokens * 4;
  const Tuned some("--cpu-offloading-num-layers 2");
  CHECK(some.estimate().unmodelled.empty());
  CHECK(some.stage().host_bytes == 2 * kKept);
  CHECK(Tuned("").stage().peak_bytes - some.stage().peak_bytes == 2 * kKept);
}

TEST_CASE("idle optimizer state comes back for the update", "[megatron_tuned]") {
  constexpr Bytes kState = 12 * (4 * kTunedLayer + 2 * kTunedTable + 512) / 8;
  Tuned plain("");
  Tuned away("--offload-optimizer-states");
  CHECK(away.stage().host_bytes == kState);
  CHECK(plain.cost().in_passes - away.cost().in_passes == kState);
  CHECK(away.cost().in_update == plain.cost().in_update);
  CHECK(Tuned("--chunked-optimizer-state-offload --optimizer-state-offload-fraction 0.5")
            .stage()
            .host_bytes == kState / 2);
}

TEST_CASE("delayed weight gradients hold their operands", "[megatron_tuned]") {
  const std::string experts =
      kTunedExperts + "--expert-model-parallel-size 8 --moe-token-dispatcher-type alltoall ";
  const char* operands = "operands of delayed weight gradients";
  // The second matrix's input and output gradient, beside the two operations that come before it.
  constexpr Bytes kHeld = 2 * (2 * kToyTokens * (256 + 512) * 2);
  Tuned all(experts + "--overlap-moe-expert-parallel-comm --delay-wgrad-compute");
  CHECK(all.in_layer(0, operands, Life::backward_temp) == kHeld);
  CHECK(all.in_layer(0, operands, Life::until_block_end) == 2 * kToyStream);
  Tuned routed(experts + "--overlap-dispatch-backward-with-experts-wgrad");
  CHECK(routed.in_layer(0, operands, Life::backward_temp) == kHeld);
  CHECK(routed.in_layer(0, operands, Life::until_block_end) == 0);
  CHECK(Tuned(experts).in_layer(0, operands, Life::backward_temp) == 0);
}

TEST_CASE("only all-to-all cp keeps a second attention output", "[megatron_tuned]") {
  const auto own = [](const std::string& kind) {
    return Tuned("--context-parallel-size 2 --cp-comm-type " + kind)
        .in_layer(0, "the attention kernel's own output", Life::saved);
  };
  CHECK(own("a2a") == 2.0 * kToyStream / 2);
  CHECK(own("p2p") == 0);
  CHECK(own("allgather") == 0);
}

TEST_CASE("Megatron refuses some of these together", "[megatron_tuned]") {
  const std::string graphs = "--cuda-graph-impl transformer_engine --cuda-graph-modules ";
  const auto [flags, refusal] = GENERATE_COPY(table<std::string, std::string>({
      {"--cpu-offloading-num-layers 4", "must leave the last layer"},
      {graphs + "attn --cpu-offloading-num-layers 1", "no offloaded layers"},
      {graphs + "moe_router", "need experts"},
      {kTunedExperts + graphs + "moe", "padding to capacity"},
      {kTunedExperts + graphs + "moe_preprocess", "needs one of moe_router"},
      {kTunedExperts + graphs + "moe_router --moe-layer-recompute", "graph of its router"},
      {kTunedExperts + "--delay-wgrad-compute", "needs --overlap-moe-expert-parallel-comm"},
      {"--use-megatron-fsdp --optimizer muon", "does not take Muon"},
      {"--use-megatron-fsdp --data-parallel-sharding-strategy optim "
       "--num-distributed-optimizer-instances 2 --enable-full-sharding-in-hsdp",
       "needs sharded weights"},
  }));
  CAPTURE(flags);
  CHECK_THAT(Tuned(flags).warnings(), Contains(refusal));
}

TEST_CASE("DeepEP's queues for other than 20 SMs are listed", "[megatron_tuned]") {
  const auto left_out = [](const std::string& flags) {
    return join(
        Tuned(kTunedExperts + "--expert-model-parallel-size 8 " + flags).estimate().unmodelled);
  };
  const std::string flex = "--moe-token-dispatcher-type flex ";
  CHECK_THAT(left_out(flex + "--moe-deepep-num-sms 32"), Contains("1.6 times") && Contains("adds"));
  CHECK_THAT(left_out(flex + "--moe-flex-dispatcher-num-sms 10"), Contains("saves"));
  CHECK(left_out(flex + "--moe-deepep-num-sms 20").empty());
  CHECK(left_out("--moe-token-dispatcher-type alltoall --moe-deepep-num-sms 32").empty());
}

TEST_CASE("MXFP8 weights that are gathered in a buffer of their own are listed",
          "[megatron_tuned]") {
  const std::string flags = "--fp8-format e4m3 --fp8-recipe mxfp8 --fp8-param-gather ";
  CHECK_THAT(join(Tuned(flags).estimate().unmodelled), Contains("gathers MXFP8 weights"));
  CHECK(Tuned(flags + "--reuse-grad-buf-for-mxfp8-param-ag").estimate().unmodelled.empty());
}

}  // namespace memest::test
