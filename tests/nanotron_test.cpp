// The bundled plugin for nanotron. Measured figures are rank 0's in runs of Hugging Face's
// Ultra-Scale Playbook.

#include "support/support.hpp"
#include "support/value.hpp"

namespace memest::test {
namespace {
namespace nanotron {

/// Four layers of 4 x 64 x 64 + 3 x 64 x 128 weights and two norms each.
constexpr const char* kFile = R"(
general: {project: toy, seed: 1}
model:
  dtype: bfloat16
  model_config:
    {is_llama_config: true, num_hidden_layers: 4, hidden_size: 64, num_attention_heads: 4,
     intermediate_size: 128, vocab_size: 256}
optimizer:
  {zero_stage: 0, accumulate_grad_in_fp32: true, optimizer_factory: {name: adamW, torch_adam_is_fused: true}}
parallelism: {dp: 1, tp: 1, pp: 1, pp_engine: 1f1b, tp_mode: REDUCE_SCATTER, tp_linear_async_communication: true}
tokens: {sequence_length: 32, micro_batch_size: 1, batch_accumulation_per_replica: 8, train_steps: 10}
)";
constexpr Bytes kWeights = 4 * (4 * 64 * 64 + 3 * 64 * 128 + 2 * 64) + 2 * 256 * 64 + 64;

Estimate priced(const std::string& set) { return estimate_text(kFile, "device: cpu, " + set); }

std::string with(const std::string& text, const std::string& replacement) {
  std::string file = kFile;
  return file.replace(file.find(text), text.size(), replacement);
}

}  // namespace nanotron
}  // namespace

TEST_CASE("nanotron's file reads cleanly, with its own defaults", "[nanotron]") {
  const Estimate plain = nanotron::priced("");
  CHECK(plain.job["runtime"].text() == "nanotron");
  CHECK(plain.parameters == nanotron::kWeights);
  CHECK(plain.warnings.empty());
  CHECK(plain.unmodelled.empty());
  const Value job =
      estimate_text(nanotron::with(", pp_engine: 1f1b, tp_mode: REDUCE_SCATTER", "")).job;
  CHECK(job["schedule"].text() == "gpipe");
  CHECK(job["sequence_parallel"] == Value(false));
  CHECK_THROWS_WITH(estimate_text(nanotron::with("is_llama_config", "is_mamba_config")),
                    Contains("Llama and Qwen2"));
  const Value moe =
      estimate_text(
          nanotron::with("is_llama_config: true",
                         "is_qwen2_config: true, moe_config: {num_experts: 4, layers: [1, 3]}"))
          .job;
  CHECK(to_text(moe["moe_layers"]) == "[0,1]");
}

TEST_CASE("nanotron's state, buckets and update", "[nanotron]") {
  using namespace nanotron;
  CHECK(priced("").stages[0].resident_bytes == 18 * kWeights);
  CHECK(priced("dp: 4").stages[0].resident_bytes == 20 * kWeights);
  const StageEstimate sharded = priced("dp: 4, sharding: zero1").stages[0];
  CHECK(sharded.resident_bytes == (6 + 3) * kWeights);
  CHECK(sharded.peak.phase == "optimizer");
  CHECK(sharded.peak_bytes == sharded.resident_bytes + 4 * kWeights + kWeights / 2);
  // Every 16-bit gradient waits for the end of backward; the final norm's 64 are not counted.
  const StageEstimate whole = priced("seq: 1").stages[0];
  CHECK(tensor(whole, "gradients in the weights' type") +
            tensor(whole, "dense gradient of the embedding") ==
        2 * (kWeights - 64));
}

TEST_CASE("what a layer of nanotron keeps", "[nanotron]") {
  const auto layer = [](const std::string& set) {
    return nanotron::priced(set).stages[0].layer_log[1].saved_bytes;
  };
  constexpr Bytes kTokens = 32;
  constexpr Bytes kStatistics = kTokens * 4 * (2 + 4);  // of two norms and four heads
  // Norms 4 h, packed attention 5 h, its output h, the MLP 4 f.
  CHECK(layer("") == 2 * kTokens * (10 * 64 + 4 * 128) + kStatistics);
  CHECK(layer("kv_heads: 1") == 2 * kTokens * (6 * 64 + 2 * 16 + 4 * 128) + kStatistics);
  CHECK(layer("tp: 2") == layer("") / 2);
  CHECK(layer("tp: 2, regather_inputs: 0") == layer("") / 2 + 2 * kTokens * 64);
}

TEST_CASE("nanotron spreads the layers by their cost", "[nanotron]") {
  const std::string eight_billion =
      "layers: 32, hidden: 4096, heads: 32, ffn: 14336, vocab: 131072, pp: 2";
  CHECK(by_stage(nanotron::priced(eight_billion), &StageEstimate::layers) == std::vector{18, 14});
  CHECK_THAT(nanotron::priced(eight_billion + ", layers_per_chunk: [16, 16]").warnings.at(0),
             Contains("spreads the layers"));
  // The output layer costs as much as two layers, so it ends the third of four stages.
  const Estimate early = nanotron::priced("vocab: 1280, pp: 4");
  CHECK(by_stage(early, &StageEstimate::layers) == std::vector{2, 2, 0, 0});
  CHECK_THAT(join(early.unmodelled), Contains("the output layer is on stage 2"));
  CHECK_THAT(nanotron::priced("pp: 4, micro_batches: 2").warnings.at(0), Contains("pp - 1"));
}

TEST_CASE("nanotron's resident bytes match the Playbook's", "[nanotron]") {
  const std::string one_billion =
      "device: H100, layers: 16, hidden: 2048, heads: 32, ffn: 8192, vocab: 131072, seq: 4096, "
      "tie_embeddings: true, ";
  const auto resident = [&](const std::string& set) {
    return static_cast<double>(
        estimate_text(nanotron::kFile, one_billion + set).stages[0].resident_bytes);
  };
  CHECK(resident("dp: 8, micro_batch: 2") == Approx(26918707528).epsilon(0.003));
  CHECK(resident("dp: 4, tp: 2, micro_batch: 8") == Approx(13765370184).epsilon(0.003));
}

TEST_CASE("a plan for nanotron is written in its own keys, and reads back", "[nanotron]") {
  const Folder folder;
  const std::string file = folder.write("job.yaml", nanotron::with("dp: 1", "dp: 4"));
  const Value found = parse(run_memest({"search", file, "--device", "H100", "--json"}).out);
  CHECK(found["paste"]["assumes"].map().empty());
  const Value edited = merged(parse(read_text(file)), parse(found["paste"]["text"].text()));
  CHECK(estimate_text(to_text(edited), "device: H100").required_bytes ==
        static_cast<Bytes>(to_number(found["results"].list().at(0)["required_bytes"]).value_or(0)));
}

TEST_CASE("nanotron splits the sequence only in its Qwen2 model", "[nanotron]") {
  CHECK_THAT(join(nanotron::priced("cp: 2").warnings), Contains("only for its Qwen2"));
  CHECK(estimate_text(nanotron::with("is_llama_config", "is_qwen2_config"), "cp: 2")
            .warnings.empty());
}

TEST_CASE("--env names the allocator beside nanotron's file", "[nanotron]") {
  const Folder folder;
  const Finished finished =
      run_memest({"run", folder.write("toy.yaml", nanotron::kFile), "--json", "--env",
                  "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"});
  const Value report = parse(finished.out);
  CHECK(report["job"]["allocator"].text() == "expandable");
  CHECK_THAT(to_text(report["assumptions"]), !Contains("gated_mlp"));
}

}  // namespace memest::test
