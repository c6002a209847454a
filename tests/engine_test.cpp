// Expected values are counted by hand for the toy model of support.hpp.

#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr Bytes kAttention = Bytes{64} * (64 + 32 + 32) + Bytes{64} * 64;
constexpr Bytes kMlp = Bytes{3} * 64 * 160;
constexpr Bytes kLayer = kAttention + kMlp + 128;
constexpr Bytes kTable = Bytes{1024} * 64;
constexpr Bytes kToy = 2 * kLayer + 2 * kTable + 64;
constexpr Bytes kStream = Bytes{128} * 64 * 2;

StageEstimate first_stage(const std::string& fields) { return estimate_toy(fields).stages.at(0); }
LayerEstimate first_layer(const std::string& fields) { return first_stage(fields).layer_log.at(1); }

}  // namespace

TEST_CASE("parameters are counted", "[engine]") {
  CHECK(estimate_toy().parameters == kToy);
  CHECK(estimate_toy("tie_embeddings: true").parameters == kToy - kTable);
  CHECK(estimate_toy("n_attMM: 5").parameters == kToy + 2 * kAttention / 4);
  CHECK(estimate_toy("mtp_layers: 1").parameters == kToy + kLayer + 2 * 64 * 64 + 3 * 64);
  const Estimate moe = estimate_toy("experts: 4, top_k: 2, shared_experts: 1, dense_layers: 1");
  CHECK(moe.parameters == kToy + 4 * kMlp + 4 * 64);
  CHECK(moe.active_parameters == moe.parameters - 2 * kMlp);
  const Estimate lora = estimate_toy("runtime: mindspore, lora_rank: 8");
  CHECK(lora.trainable_parameters == 2 * 8 * (64 + 64 + 64 + 32));
  CHECK(category(lora.stages[0], "optimizer") == 8 * lora.trainable_parameters);
}

TEST_CASE("the test cases have their published sizes", "[engine]") {
  CHECK(Evaluator(source_path("test_cases/mixtral/default.yaml")).estimate().parameters ==
        46702792704);
  Evaluator deepseek(EvaluatorOptions{.files = {source_path("test_cases/deepseek3/default.yaml")},
                                      .set = {{"mtp_layers", 0}}});
  CHECK(deepseek.estimate().parameters == 671026404352);
}

TEST_CASE("each degree splits its own parameters", "[engine]") {
  CHECK(first_stage("tp: 2").parameters == (kToy - 5 * 64) / 2 + 5 * 64);
  CHECK(first_stage("experts: 4, dp: 4, ep: 4").parameters == kToy + 2 * 4 * 64);
  CHECK(first_stage("vocab: 1000").parameters == kToy);
  const Estimate tied = estimate_toy("tie_embeddings: true, pp: 2");
  CHECK(tied.stages[1].parameters == kLayer + kTable + 64);
  CHECK(tied.parameters == kToy - kTable);
}

TEST_CASE("state follows precision and sharding", "[engine]") {
  CHECK(first_stage("").static_bytes == 18 * kToy);
  CHECK(first_stage("precision: fp32").static_bytes == 16 * kToy);
  CHECK(first_stage("precision: bf16").static_bytes == 8 * kToy);
  CHECK(first_stage("dp: 2, cp: 2, sharding: zero1").static_bytes == 6 * kToy + 12 * kToy / 4);
  CHECK(first_stage("dp: 4, sharding: zero2").static_bytes == 2 * kToy + 16 * kToy / 4);
  CHECK(first_stage("dp: 4, dp_shard: 2, sharding: zero3").static_bytes == 18 * kToy / 2);
  CHECK(
      first_stage(
          "runtime: mindspore, dp: 8, m: 2, sharding: zero3, shard_size: 4, shard_gradients: false")
          .static_bytes == 4 * kToy + 12 * kToy / 4);
  const StageEstimate swapped = first_stage("swap_os: true");
  CHECK(category(swapped, "optimizer") == 0);
  CHECK(swapped.host_bytes == 12 * kToy);
}

TEST_CASE("a Megatron layer keeps what Korthikanti et al. count", "[engine]") {
  // "Reducing Activation Recomputation in Large Transformer Models" (2022): s b h (34 + 5 a s / h).
  const std::string gpt =
      "kv_heads: 4, ffn: 256, gated_mlp: false, activation: gelu, norm: layer, "
      "attention: eager, hidden_dropout: 0.1, attention_dropout: 0.1";
  constexpr Bytes tokens = 128;
  constexpr Bytes statistics = tokens * 2 * 8;  // which the paper leaves out
  constexpr Bytes scores = tokens * 5 * 4 * 128;
  CHECK(first_layer(gpt).saved_bytes == 34 * tokens * 64 + scores + statistics);
  CHECK(first_layer(gpt + ", tp: 2").saved_bytes ==
        (10 + 12) * tokens * 64 + scores / 2 + statistics);
  CHECK(first_layer(gpt + ", tp: 2, sequence_parallel: true").saved_bytes ==
        (34 * tokens * 64 + scores + statistics) / 2);
  CHECK(first_layer(gpt + ", recompute: selective").saved_bytes == 34 * tokens * 64 + statistics);
  CHECK(first_layer(gpt + ", recompute: full").saved_bytes == kStream);
}

TEST_CASE("recompute switches act on selective layers only", "[engine]") {
  const Bytes all = first_layer("").saved_bytes;
  constexpr Bytes activation = Bytes{128} * 160 * 2;
  CHECK(first_layer("rec_op: {ffAct: 0}").saved_bytes == all);
  CHECK(first_layer("recompute: selective, rec_op: {ffAct: 0, softmax: 1}").saved_bytes ==
        all - activation);
  const StageEstimate ranged = first_stage(
      "recompute: selective, recompute_ops: [ffn_act], recompute_ranges: [{first: 1, count: 1, "
      "mode: selective, ops: []}]");
  CHECK(ranged.layer_log[1].saved_bytes == all - activation);
  CHECK(ranged.layer_log[2].saved_bytes == all);
}

TEST_CASE("a recompute group keeps one input and rebuilds all its layers", "[engine]") {
  const std::string job =
      "layers: 4, vocab: 128, recompute: full, formulas: {ffn.activations: 1e9}, ";
  const StageEstimate single = first_stage(job + "recompute_group: 1");
  const StageEstimate grouped = first_stage(job + "recompute_group: 2");
  CHECK(single.saved_bytes - grouped.saved_bytes == 2 * kStream);
  CHECK(single.peak_bytes == Approx(1e9).epsilon(0.01));
  CHECK(grouped.peak_bytes == Approx(2e9).epsilon(0.01));
}

TEST_CASE("experts hold routed, padded or counted rows", "[engine]") {
  const std::string moe = "experts: 4, top_k: 2, dp: 2, ep: 2, ";
  const auto rows = [&](const std::string& fields) { return toy(moe + fields).get("expert_rows"); };
  CHECK(rows("") == 256);
  CHECK(rows("dropless_tok_factor: 1.5") == 384);
  CHECK(rows("capacity_factor: 1.1") == 4 * 71);
  CHECK(rows("tokens_per_expert: [10, 20, 300, 182]") == 482);
  CHECK(first_layer(moe + "shared_experts: 1").flops ==
        first_layer("").flops - 2.0 * 128 * kMlp + 2.0 * 128 * 64 * 4 + 2.0 * (256 + 128) * kMlp);
}

TEST_CASE("comm_expr combines the four buffers", "[engine]") {
  const std::string buffers =
      "formulas: {layer.comm.dp: 1e9, layer.comm.tp: 3e9, layer.comm.cp: 2e9, layer.comm.ep: "
      "5e9}, ";
  CHECK(category(first_stage(buffers), "all_gather") == 3000000000);
  CHECK(category(first_stage(buffers), "all_to_all") == 5000000000);
  const StageEstimate summed = first_stage(buffers + "comm_expr: dp + cp + ep / 5");
  CHECK(category(summed, "all_gather") == 3000000000);
  CHECK(category(summed, "all_to_all") == 1000000000);
}

TEST_CASE("only gradients that are kept sharded are in transit", "[engine]") {
  const std::string moe =
      "experts: 4, dp: 4, ep: 4, vocab: 128, sharding: zero2, formulas: {layer.comm.cp: 0}, "
      "census: {saved: 0, saved_tp: 0, working: 1e6, working_tp: 0}";
  CHECK(tensor(first_stage(moe), "whole gradient, before its reduction") ==
        4 * (kAttention + 128 + 4 * 64));
}

TEST_CASE("a census replaces a kind of layer's formulas", "[engine]") {
  const std::string census =
      "tp: 2, sequence_parallel: true, census: {dense: "
      "{saved: 2000, saved_tp: 6000, working: 100000, working_tp: 300000}}";
  CHECK(first_layer(census).saved_bytes == 128 * 4000);
  CHECK(tensor(first_stage(census), "measured: working set of backward") == 128 * (200000 - 4000));
  CHECK(tensor(first_stage(census + ", recompute: full"), "measured: kept for backward") ==
        128 * 200000);
}

TEST_CASE("offloaded activations wait on the host", "[engine]") {
  const StageEstimate stage = first_stage("layers: 4, pp: 2, m: 4, offload_activations: true");
  CHECK(stage.layer_log[1].saved_bytes == 0);
  CHECK(stage.host_bytes == 4 * first_layer("").saved_bytes);
}

TEST_CASE("slots take constants, built-ins and expressions, within a scope", "[engine]") {
  CHECK(estimate_toy("formulas: {attn.params: 10*h*h}").parameters ==
        kToy + 2 * (40960 - kAttention));
  CHECK(estimate_toy("formulas: {attn.params: mlp_params}").parameters ==
        kToy + 2 * (kMlp - kAttention));
  CHECK(first_stage("formulas: {layer.optimizer: 0, embedding.optimizer: 0, output.optimizer: 2 * "
                    "local_params}")
            .static_bytes == 6 * kToy + 2 * (kTable + 64));
  const StageEstimate scoped =
      first_stage("full_recompute: 1, formulas: {layer.activations@full: 7}");
  CHECK(scoped.layer_log[1].saved_bytes == 7);
  CHECK(scoped.layer_log[2].saved_bytes == first_layer("").saved_bytes);
  CHECK_THROWS_WITH(estimate_toy("formulas: {attn.parms: 1}"),
                    Contains("did you mean 'attn.params'?"));
  CHECK_THROWS_WITH(estimate_toy("formulas: {attn.params: hiden}"),
                    Contains("did you mean 'hidden'?"));
  CHECK_THROWS_WITH(estimate_toy("formulas: {attn.qkv: megatron_qvk}"),
                    Contains("did you mean 'megatron_qkv'?"));
  CHECK_THROWS_WITH(estimate_toy("formulas: {attn.qkv: -1}"), Contains("attn.qkv in layer 0"));
}

TEST_CASE("a formula that reads micro_factor is not multiplied again", "[engine]") {
  const Estimate estimate =
      estimate_toy("layers: 4, pp: 4, m: 8, formulas: {attn.score: 1e9 * micro_factor ** 2}");
  for (const StageEstimate& stage : estimate.stages) {
    CHECK(tensor(stage, "attn.score") == Bytes{1000000000} * stage.in_flight * stage.in_flight);
  }
}

TEST_CASE("the verdict weighs the whole range against capacity", "[engine]") {
  const std::string job = "device: H100, formulas: {rank.workspace: 1e10}, capacity: ";
  const Estimate sized = estimate_toy(job + "80GB");
  const auto verdict = [&](Bytes capacity) {
    return estimate_toy(job + std::to_string(capacity)).verdict;
  };
  CHECK(verdict(sized.required_range[1]) == Verdict::fits);
  CHECK(verdict(sized.required_range[1] - 1) == Verdict::tight);
  CHECK(verdict(sized.required_range[0] - 1) == Verdict::exceeds);
  CHECK(estimate_toy().verdict == Verdict::unknown);
}

TEST_CASE("a setting that cannot work as stated draws a note", "[engine]") {
  const auto warns = [](const std::string& fields, const std::string& word) {
    CHECK_THAT(join(estimate_toy(fields).warnings), Contains(word));
  };
  warns("runtime: transformers, lora_targets: [k_proj]", "lora_rank is 0");
  warns("image_tokens: 256", "raise seq");
  CHECK_THROWS_WITH(estimate_toy("sharding: zero2, offload_params: true"),
                    Contains("only FSDP and ZeRO 3"));
  CHECK_THROWS_WITH(estimate_toy("images: 3, image_tokens: 64"), Contains("raise seq"));
  CHECK_THAT(join(estimate_toy("runtime: megatron, loss: chunked").unmodelled),
             Contains("in_place"));
  CHECK(estimate_toy("runtime: megatron, loss: in_place").unmodelled.empty());
}

}  // namespace memest::test
