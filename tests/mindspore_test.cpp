// What MindSpore keeps for backward, calculated by hand from the toy model's sizes.

#include "support/support.hpp"

namespace memest::test {
namespace {
namespace ascend {

constexpr Bytes kTokens = 128;
constexpr Bytes kResidual = kTokens * 64 * 2;
/// Two norms, each with its input and one statistic per token in fp32.
constexpr Bytes kNorms = 2 * kTokens * (64 + 1) * 4;
/// Flash attention writes a maximum and a sum for each token and head, eight times over, in fp32.
constexpr Bytes kRowStatistics = kTokens * 4 * 2 * 8 * 4;
/// Queries, keys, values and the output.
constexpr Bytes kHeads = kTokens * (64 + 32 + 32 + 64) * 2;
/// The gate, the up projection, the activated gate and the product.
constexpr Bytes kMlpInterior = 4 * kTokens * 160 * 2;
constexpr Bytes kAttentionKeeps = kResidual + kHeads + kRowStatistics;
constexpr Bytes kMlpKeeps = kResidual + kMlpInterior;
constexpr Bytes kLayerKeeps = kNorms + kAttentionKeeps + kMlpKeeps;

constexpr Bytes kScores = 4 * kTokens * kTokens;
/// Keys and values are repeated for all four heads, and the probabilities are kept in fp32 and
/// cast.
constexpr Bytes kEagerLayer =
    kNorms + kResidual + kTokens * 4 * 64 * 2 + kScores * (4 + 2) + kMlpKeeps;

/// Norms and softmax run in fp32, as MindFormers' configs have them.
std::vector<LayerEstimate> blocks(const std::string& fields) {
  return estimate_toy("runtime: mindspore, norm_bytes: 4, softmax_bytes: 4, " + fields)
      .stages.at(0)
      .layer_log;
}

Bytes kept(const std::string& fields) { return blocks(fields).at(1).saved_bytes; }

}  // namespace ascend
}  // namespace

TEST_CASE("MindSpore: a dense layer", "[mindspore]") {
  using namespace ascend;
  CHECK(kept("attention: flash") == kLayerKeeps);
  CHECK(kept("attention: flash, micro_batch: 3") == 3 * kLayerKeeps);
  CHECK(kept("attention: eager") == kEagerLayer);
  // Flash attention's dropout mask takes a bit for each score, and the eager one a byte.
  CHECK(kept("attention: flash, attention_dropout: 0.1") == kLayerKeeps + kScores / 8);
  CHECK(kept("attention: eager, attention_dropout: 0.1") == kEagerLayer + kScores);
  CHECK(kept("hidden_dropout: 0.1") == kLayerKeeps + 2 * kTokens * 64);
  CHECK(kept("qk_norm: head") == kLayerKeeps + kTokens * (64 + 32) * 4);
  CHECK(kept("gated_mlp: false") == kLayerKeeps - kMlpInterior / 2);
}

TEST_CASE("MindSpore: sequence parallelism splits the norms, not the gathered inputs",
          "[mindspore]") {
  using namespace ascend;
  constexpr Bytes split = (kHeads + kRowStatistics + kMlpInterior) / 2;
  CHECK(kept("tp: 2") == kNorms + 2 * kResidual + split);
  CHECK(kept("tp: 2, sequence_parallel: true") == kNorms / 2 + 2 * kResidual + split);
  CHECK(kept("tp: 2, sequence_parallel: true, recompute: selective, recompute_ops: [gather]") ==
        kNorms / 2 + 2 * kResidual / 2 + split);
}

TEST_CASE("MindSpore: context parallelism gathers all keys and values", "[mindspore]") {
  using namespace ascend;
  constexpr Bytes keys_and_values = kTokens * (32 + 32) * 2;
  CHECK(kept("cp: 2") == (kLayerKeeps - keys_and_values) / 2 + keys_and_values);
}

TEST_CASE("MindSpore: latent attention", "[mindspore]") {
  using namespace ascend;
  const std::string latent =
      "kv_heads: 4, q_lora_rank: 32, kv_lora_rank: 16, qk_nope_head_dim: 16, qk_rope_head_dim: 8, "
      "v_head_dim: 12";
  constexpr Bytes norm_inputs = kTokens * (32 + 16) * 4;
  constexpr Bytes latents = kTokens * (32 + 16) * 2;
  // Queries and keys have 16 + 8 per head; values and the output have 12.
  constexpr Bytes heads = kTokens * 4 * (24 + 24 + 12 + 12) * 2;
  CHECK(kept(latent) ==
        kNorms + kResidual + norm_inputs + latents + heads + kRowStatistics + kMlpKeeps);
  // The down projections read this rank's tokens; the latents are gathered.
  CHECK(kept(latent + ", tp: 2, sequence_parallel: true") ==
        (kNorms + kResidual + norm_inputs + heads + kRowStatistics + kMlpInterior) / 2 + latents +
            kResidual);
}

TEST_CASE("MindSpore: experts", "[mindspore]") {
  using namespace ascend;
  const std::string experts = "experts: 4, top_k: 2, moe_ffn: 32";
  // The router's input, four scores and two weights in its own type, and two int32 indices.
  const auto router = [](Bytes width) { return kTokens * ((64 + 4 + 2) * width + 2 * 4); };
  // Each row has its input and four tensors of the expert's width.
  constexpr Bytes row = Bytes{64 + 4 * 32} * 2;
  constexpr Bytes outputs = 2 * kResidual;
  constexpr Bytes rest = kNorms + kAttentionKeeps + outputs;
  const Bytes layer = rest + router(2) + 2 * kTokens * row;
  CHECK(kept(experts) == layer);
  CHECK(kept(experts + ", dp: 2, ep: 2") == layer);
  CHECK(kept(experts + ", capacity_factor: 1.5") == rest + router(2) + 3 * kTokens * row);
  CHECK(kept(experts + ", router_fp32: true, normalize_top_k: true") ==
        rest + router(4) + kTokens * (2 + 1) * 4 + 2 * kTokens * row);
  CHECK(kept(experts + ", shared_experts: 1") == layer + kTokens * row);
  CHECK(kept(experts + ", recompute: selective, recompute_ops: [moe]") ==
        kNorms + kAttentionKeeps + kResidual);
}

TEST_CASE("MindSpore: the output layer and the loss", "[mindspore]") {
  using namespace ascend;
  constexpr Bytes norm_input = kTokens * 64 * 4;
  constexpr Bytes logits = kTokens * 1024 * 4;
  const LayerEstimate output = blocks("tp: 1").back();
  // It keeps log-probabilities and one-hot labels; backward adds the softmax and a gradient.
  CHECK(output.saved_bytes == norm_input + kResidual + 2 * logits);
  CHECK(blocks("micro_batch: 2").back().working_bytes - output.working_bytes == 2 * logits);
  CHECK(blocks("tp: 2, sequence_parallel: true").back().saved_bytes ==
        norm_input / 2 + kResidual + 2 * logits / 2);
  CHECK(blocks("mtp_layers: 1").back().saved_bytes == 2 * (norm_input + kResidual + 2 * logits));
}

TEST_CASE("MindSpore: recompute", "[mindspore]") {
  using namespace ascend;
  const std::string selective = "recompute: selective, recompute_ops: ";
  CHECK(kept("recompute: full") == kResidual);
  // By default it is the activated gate and the product that are rebuilt.
  CHECK(kept("recompute: selective") == kLayerKeeps - kMlpInterior / 2);
  CHECK(kept(selective + "[mlp]") == kLayerKeeps - kMlpInterior);
  CHECK(kept(selective + "[core_attn]") == kLayerKeeps - kRowStatistics);
  CHECK(kept(selective + "[norm_output]") == kLayerKeeps - 2 * kResidual);
  CHECK(kept(selective + "[core_attn], attention: eager") == kEagerLayer - kScores * (4 + 2));
  CHECK(kept(selective + "[softmax], attention: eager") == kEagerLayer - kScores * 4);
  // Both fp32 inputs go, and the layer's own input stays to rebuild them from.
  CHECK(kept(selective + "[norm_input]") == kLayerKeeps - 2 * kTokens * 64 * 4 + kResidual);
}

}  // namespace memest::test
