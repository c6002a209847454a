// The parts of the plugins mamba, delta_net and deepseek3. The toy model has 128 tokens and hidden
// 64. Sizes are bytes for each token, unless they are multiplied.

#include "support/support.hpp"

namespace memest::test::hybrid {
namespace {

constexpr Bytes kTokens = 128;
constexpr Bytes kInput = Bytes{2} * 64;
constexpr const char* kTorch = "runtime: transformers, precision: bf16, ";
constexpr const char* kTp2 = "tp: 2, sequence_parallel: true";

/// 128 channels. With B and C 160 are convolved, and with the gate and step sizes 296 projected.
constexpr const char* kMamba2 =
    "{mamba2: {heads: 8, head_size: 16, state: 8, groups: 2, chunk: 32}}";
/// Queries and keys are 32 wide each, and values 128. With the gate, betas and decays that is 328.
constexpr const char* kDeltaNet =
    "{delta_net: {key_heads: 2, value_heads: 4, key_size: 16, value_size: 32}}";
constexpr const char* kKda = "{kda: {heads: 4, head_size: 16}}";
constexpr const char* kIndexer = "{indexer: {heads: 4, head_size: 16, chosen_keys: 32}}";

/// A model whose layers hold this part alone.
Estimate model_of(const std::string& part, const std::string& fields = "") {
  return estimate_toy("layer_pattern: [own], layer_kinds: {own: [" + part + "]}, " + fields);
}

LayerEstimate layer_of(const std::string& part, const std::string& fields = "") {
  return model_of(part, fields).stages[0].layer_log.at(1);
}

Bytes kept_by(const std::string& part, const std::string& fields = "") {
  return layer_of(part, fields).saved_bytes;
}

constexpr const char* kFlags =
    "--hidden-size 1024 --num-attention-heads 16 --seq-length 2048 --vocab-size 65536 --bf16 "
    "--micro-batch-size 1 --global-batch-size 16 --disable-bias-linear --hidden-dropout 0 ";

/// Removes the flags that a plan names, and appends its own.
std::string with_paste(const std::string& flags, const Value& paste) {
  Words kept;
  bool is_removed = false;
  for (const std::string& word : split(flags)) {
    if (word.starts_with("--"))
      is_removed = std::ranges::count(paste["remove"].list(), Value(word)) > 0;
    if (!is_removed) kept.push_back(word);
  }
  return join(kept, " ") + " " + paste["text"].text();
}

Value plan_for(const std::string& command, const std::string& flags) {
  const Folder folder;
  return parse(run_memest({command, folder.write("job.args", flags), "--devices", "4", "--device",
                           "H100", "--json"})
                   .out);
}

}  // namespace

TEST_CASE("Mamba-2 under Megatron", "[hybrids]") {
  constexpr Bytes matrices = 64 * 296 + 128 * 64;
  constexpr Bytes parameters = matrices + (5 * 160 + 3 * 8 + 128);
  // The projection's output, and the channels before the gate, the norm and the last matrix.
  constexpr Bytes kept = kInput + Bytes{2} * (296 + 3 * 128);
  const LayerEstimate layer = layer_of(kMamba2);
  CHECK(layer.parameters == parameters);
  CHECK(layer.saved_bytes == kTokens * kept);
  // The convolution; scores and outputs within a chunk; the state's writing and reading.
  CHECK(layer.flops == kTokens * 2 * (matrices + (4 * 160 + 32 * (2 * 8 + 128) + 2 * 128 * 8)));

  const LayerEstimate halved = layer_of(kMamba2, kTp2);
  CHECK(halved.parameters == parameters / 2);
  CHECK(halved.saved_bytes == kTokens * kept / 2);
  CHECK(halved.flops == layer.flops / 2);
  CHECK(kept_by(kMamba2, "cp: 2") == kTokens * kept / 2);
  // Four ranks share two groups, so B and C exist twice.
  CHECK(kept_by(kMamba2, "cp: 4") == kTokens / 4 * (kept + Bytes{2} * 2 * 2 * 8));
  CHECK(kept_by(kMamba2, "recompute: full") == kTokens * kInput);
  CHECK(kept_by(kMamba2, "recompute: selective") == kTokens * kept);
  CHECK_THROWS_WITH(model_of(kMamba2, "tp: 4"),
                    Contains("tp (4) does not divide") && Contains("Mamba scan"));
  CHECK_THROWS_WITH(model_of(kMamba2, "cp: 16"), Contains("lower cp"));
  CHECK_THROWS_WITH(model_of("{mamba2: {state: 0}}"),
                    Contains("mamba2.state must be a whole number"));
}

TEST_CASE("Mamba-2 as MindSpeed runs it", "[hybrids]") {
  // PyTorch 2.13 kept 9,623,642 bytes in MindSpeed-LLM's convolution and scan, for these sizes on a
  // CPU. The gated norm adds four fp32 tensors, and each matrix its input.
  const std::string part = "{mamba2: {heads: 8, head_size: 32, state: 16, groups: 2, chunk: 64}}";
  const Bytes others = 1024 * (kInput + Bytes{4 * 4 + 2} * 256);
  CHECK(static_cast<double>(kept_by(part, "seq: 512, micro_batch: 2, scan_kernel: reference") -
                            others) == Approx(9623642).epsilon(0.002));
  const Estimate script = estimate_text(
      kFlags + std::string("--hybrid-override-pattern MM --mamba-chunk-size 64 --spec "
                           "mindspeed_llm.tasks.models.spec.mamba_spec layer_spec"),
      "devices: 1");
  CHECK(script.job["scan_kernel"] == "reference");
  CHECK(to_text(script.job["properties"]["mamba2"]["chunk"]) == "64");
  CHECK(script.job["properties"]["mamba2"]["heads"] == 1024 / 64);
  CHECK(script.unmodelled.empty());
}

TEST_CASE("the fused Mamba mixers under transformers rebuild their last matrix's input",
          "[hybrids]") {
  // The projection's output, the scan's output, and the norm's statistics for two groups.
  CHECK(kept_by(kMamba2, kTorch) == kTokens * (kInput + (2 * 296 + 2 * 128 + 4 * 2)));

  const std::string mamba1 = "{mamba1: {state: 8}}";
  const LayerEstimate layer = layer_of(mamba1, kTorch);
  // Four matrices; then the convolution, two biases, the decay rates and the skip weights.
  CHECK(layer.parameters == 128 * (2 * 64 + (4 + 2 * 8) + 4 + 64) + 128 * (4 + 2 + 8 + 1));
  // The projection's output, the step sizes' low rank, B and C twice, and the scan's output. The
  // decay rates and the last state take two fp32 tensors each.
  CHECK(layer.saved_bytes ==
        kTokens * (kInput + Bytes{2} * (256 + 4 + 4 * 8 + 128)) + Bytes{4} * 4 * 128 * 8);
}

TEST_CASE("the plain Mamba scan keeps each token's state", "[hybrids]") {
  const std::string plain = kTorch + std::string("scan_kernel: reference");
  // Three fp32 tensors and a 16-bit one for each channel, then B in fp32 and C. The decay rates
  // count twice, and the first state is 16-bit.
  constexpr Bytes for_each_value = kTokens * (128 * (3 * 4 + 2) + 4 + 2) + Bytes{128} * (2 * 4 - 2);
  CHECK(kept_by("{mamba1: {state: 16}}", plain) - kept_by("{mamba1: {state: 8}}", plain) ==
        8 * for_each_value);
}

TEST_CASE("gated delta-net under Megatron", "[hybrids]") {
  constexpr Bytes matrices = 64 * 328 + 128 * 64;
  constexpr Bytes shared_out = matrices + (4 * 192 + 2 * 4);
  // The projection's output; queries and keys, unit and repeated; values; gate; the chunks'
  // inverses; the output, normed and gated. Each of four heads has a beta and an fp32 decay.
  constexpr Bytes kept = kInput + (2 * (328 + 64 + 128 + 128 + 128 + 4 * 64 + 3 * 128) + 4 * 6);
  const LayerEstimate layer = layer_of(kDeltaNet);
  CHECK(layer.parameters == shared_out + 32);
  CHECK(layer.saved_bytes == kTokens * kept);
  CHECK(layer.flops ==
        kTokens * 2 * (matrices + (4 * 192 + 4 * (64 * (3 * 16 + 2 * 32) + 3 * 16 * 32))));
  CHECK(layer_of(kDeltaNet, kTp2).parameters == shared_out / 2 + 32);
  CHECK(kept_by(kDeltaNet, kTp2) == kTokens * kept / 2);
  CHECK(kept_by(kDeltaNet, "cp: 2") == kTokens * kept / 2);
  CHECK(kept_by(kDeltaNet, "recompute: full") == kTokens * kInput);
  CHECK(kept_by(kDeltaNet, "deterministic: true") == kept_by(kDeltaNet, "scan_kernel: reference"));
  CHECK_THROWS_WITH(model_of(kDeltaNet, "tp: 2, cp: 2"),
                    Contains("tp x cp (2 x 2) does not divide"));
  CHECK_THROWS_WITH(model_of("{delta_net: {key_heads: 3}}"),
                    Contains("must divide delta_net.value_heads"));

  // MindSpeed keeps the convolution's padded output and more steps of the norm, but not the
  // projection's gate, betas and decays. The norm's three 16-bit tensors become three in fp32 and
  // two in 16 bits. Each head has its statistic and two steps of its decay.
  CHECK(kept_by(kDeltaNet, "delta_net.plain_steps: true") ==
        kTokens * (kept + (2 * 192 - 2 * (128 + 8) + (3 * 4 + 2 * 2 - 3 * 2) * 128 + 4 * 3 * 4)) +
            Bytes{3} * 192 * 2);
}

TEST_CASE("gdn_norm_out and layernorm each drop only their own tensors", "[hybrids]") {
  const auto dropped = [](const std::string& ops) {
    const std::string parts = fmt::format("norm, {}, norm, experts", kDeltaNet);
    return kept_by(parts, "experts: 4") -
           kept_by(parts, "experts: 4, recompute: selective, recompute_ops: " + ops);
  };
  CHECK(dropped("[gdn_norm_out]") == kTokens * 2 * 2 * 128);
  CHECK(dropped("[layernorm]") == kTokens * kInput);
}

TEST_CASE("the delta rule's kernel under transformers", "[hybrids]") {
  // The convolution's input, unit queries and keys, values, the chunks' inverses, the norm's two
  // inputs and its output. Each head has a beta, and in fp32 three decays and two lengths.
  CHECK(kept_by(kDeltaNet, kTorch + std::string("fused_norm: true")) ==
        kTokens * (kInput + (2 * (192 + 128 + 128 + 4 * 64 + 3 * 128) + 4 * (2 + 5 * 4))));
}

TEST_CASE("the parameters of delta-net's relatives", "[hybrids]") {
  // Four square matrices, two low-rank pairs, betas, the convolution, decays and the norm.
  CHECK(layer_of(kKda).parameters == 4 * 64 * 64 + 4 * 64 * 16 + 64 * 4 + 4 * 192 + (4 + 64) + 16);
  CHECK(layer_of("lightning_attention").parameters == 5 * 64 * 64 + 64);
}

TEST_CASE("the output tells of a plain path that needs more", "[hybrids]") {
  const std::string part = GENERATE("mamba1", "mamba2", "delta_net", "kda");
  const std::string job = kTorch + std::string("hidden: 1024, seq: 4096, layers: 32, ");
  const Estimate fused = model_of(part, job);
  const Estimate plain = model_of(part, job + "scan_kernel: reference");
  CHECK(plain.peak_bytes - fused.peak_bytes > Bytes{1} << 30U);
  CHECK_THAT(join(fused.warnings),
             Contains("each such layer keeps") && Contains("scan_kernel=reference"));
  CHECK_THAT(join(plain.warnings), !Contains("scan_kernel"));
  const Estimate checkpointed = model_of(part, job + "recompute: full");
  CHECK_THAT(join(checkpointed.warnings) + join(checkpointed.assumptions),
             Contains("one layer's pass needs") && !Contains("layer keeps"));
}

TEST_CASE("the indexer under Megatron", "[hybrids]") {
  constexpr Bytes matrices = Bytes{64} * (64 + 16 + 4);
  const LayerEstimate layer = layer_of(kIndexer);
  CHECK(layer.parameters == matrices + Bytes{2} * 16);
  CHECK(layer_of(kIndexer, kTp2).parameters == layer.parameters);
  // A fused kernel scores half of the 128 keys, on average.
  CHECK(layer.flops == kTokens * 2 * (matrices + Bytes{4} * (16 + 1) * 64));
  CHECK(layer.saved_bytes == kTokens * 32 * 4);
  CHECK(kept_by(kIndexer, "attention: eager") == kTokens * 32 * 8);
  CHECK(kept_by(kIndexer, "recompute: selective") == 0);
  // Its loss keeps the input, the queries, the heads' weights, and the whole sequence's keys.
  constexpr Bytes own = Bytes{32} * 4 + kInput + Bytes{2} * (64 + 4);
  CHECK(kept_by(kIndexer, "indexer.trained: true") == kTokens * own + kTokens * 16 * 2);
  CHECK(kept_by(kIndexer, "indexer.trained: true, cp: 2, cp_algorithm: all_gather") ==
        kTokens / 2 * own + kTokens * 16 * 2);
  CHECK(kept_by(kIndexer, kTorch) == 0);
}

TEST_CASE("the time of linear layers grows in step with seq", "[hybrids]") {
  const std::string runtime = GENERATE("runtime: megatron, ", "runtime: transformers, ");
  const auto at = [&](const std::string& part, int seq) {
    return model_of(part, fmt::format("{}device: H100, hidden: 2048, heads: 16, layers: 8, seq: {}",
                                      runtime, seq));
  };
  for (const char* part : {"mamba1", "mamba2", "delta_net", "kda", "lightning_attention"}) {
    CAPTURE(part);
    const Estimate shorter = at(part, 65536);
    const Estimate longer = at(part, 131072);
    CHECK(longer.stages[0].layer_log.at(1).flops == 2 * shorter.stages[0].layer_log.at(1).flops);
    CHECK(longer.step_seconds.value_or(0) / shorter.step_seconds.value_or(0) ==
          Approx(2).epsilon(0.05));
  }
  CHECK(at("attention", 131072).step_seconds.value_or(0) /
            at("attention", 65536).step_seconds.value_or(0) >
        3);
}

TEST_CASE("a plan for a hybrid reads back to the same figures", "[hybrids]") {
  const std::string command = GENERATE("search", "balance");
  const std::string flags =
      kFlags + std::string(GENERATE(
                   "--hybrid-override-pattern 'M-M*M-M-M*M-' --pipeline-model-parallel-size 4",
                   "--hybrid-layer-pattern 'MEM|*E|ME|M/*E' --num-experts 4 "
                   "--pipeline-model-parallel-size 2",
                   "--num-layers 8 --experimental-attention-variant gdn --linear-attention-freq 4 "
                   "--pipeline-model-parallel-size 4 --recompute-granularity selective "
                   "--recompute-modules gdn_norm_out"));
  const Value plan = plan_for(command, flags);
  CAPTURE(command, flags, plan["paste"]["text"]);
  const Estimate pasted =
      estimate_text(with_paste(flags, plan["paste"]), "devices: 4, device: H100");
  const Value& best = command == "search" ? plan["results"].list().at(0) : plan;
  CHECK(pasted.peak_bytes == best["peak_bytes"].number());
  CHECK(pasted.step_seconds.value_or(0) == Approx(best["step_seconds"].number()));
}

TEST_CASE("a plan writes bars into a pattern only where it needs them", "[hybrids]") {
  const std::string pattern = kFlags + std::string("--hybrid-override-pattern 'M-M*M-M*M-' ");
  CHECK_THAT(
      plan_for("balance", pattern + "--pipeline-model-parallel-size 4")["paste"]["text"].text(),
      Contains("--hybrid-layer-pattern 'M-") && Contains("|") && !Contains("layout"));
  CHECK_THAT(to_text(plan_for("balance", pattern)["paste"]), !Contains("hybrid"));
}

TEST_CASE("hooks check passes each bundled plugin", "[hybrids]") {
  const std::string plugin = GENERATE("mamba", "delta_net", "deepseek3", "mixtral", "template");
  CHECK(run_memest({"hooks", "check", build_path("lib/memest/plugins/" + plugin + ".so")})
            .out.starts_with("ok"));
}

}  // namespace memest::test::hybrid
