// The size of what each bundled plugin adds. "Measured" figures are bytes of live tensors on a CPU
// with PyTorch 2.13: in a step of transformers 5.17's model of the toy's sizes, or in a call of its
// router or of Megatron-Core's unfused routing functions.

#include <sstream>

#include "support/support.hpp"

namespace memest::test {
namespace {
namespace bundled {

StageEstimate mixtral(const std::string& fields) {
  return estimate_toy("model_type: mixtral, " + fields).stages.at(0);
}

/// What `setting` adds to the bytes that both layers and the output keep.
Bytes kept_by(const std::string& setting, const std::string& fields) {
  return mixtral(fields + ", " + setting + ": 1").saved_bytes -
         mixtral(fields + ", " + setting + ": 0").saved_bytes;
}

/// Two layers, each with 256 experts and 8 for a token.
constexpr const char* kDeepSeek =
    "model_type: deepseek_v3, kv_heads: 4, dense_layers: 0, mtp_layers: 0, moe_ffn: 8, ";

/// The first forward operation in the trace of an expert layer: the router's choice.
Bytes while_choosing(const std::string& fields) {
  std::string trace;
  const auto keep = [&](const std::string& text, bool is_warning) {
    if (!is_warning) trace += text + "\n";
  };
  estimate_toy(kDeepSeek + fields, {.trace = "ffn.moe_activations", .log = keep});
  Bytes bytes = 0;
  // The plugin's entry comes last, after that of the formula which it calls.
  std::istringstream lines(trace.substr(trace.rfind("ffn.moe_activations in")));
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with("(forward temp)")) {
      bytes += std::stoll(line);
    } else if (bytes > 0) {
      break;
    }
  }
  return bytes;
}

}  // namespace bundled
}  // namespace

TEST_CASE("Mixtral's jitter and balancing loss in transformers", "[bundled_plugins]") {
  using namespace bundled;
  // Measured: what router_jitter_noise and output_router_logits add at the end of forward.
  const auto [fields, jitter, loss] = GENERATE(table<std::string, Bytes, Bytes>({
      {"precision: bf16", 32768, 4128},
      {"precision: fp32", 65536, 8224},
      {"precision: amp_bf16", 65536, 4128},
      {"precision: bf16, recompute: full", 0, 4128},
      {"precision: fp32, recompute: full", 0, 8224},
      {"precision: amp_bf16, recompute: full", 0, 4128},
  }));
  CAPTURE(fields);
  CHECK(kept_by("router_jitter", "runtime: transformers, " + fields) == jitter);
  CHECK(kept_by("router_aux_loss", "runtime: transformers, " + fields) == loss);
}

TEST_CASE("what Mixtral's router adds to the peak in transformers", "[bundled_plugins]") {
  using namespace bundled;
  // Measured over forward and backward. The peak is in the loss's backward, or with fp32 weights
  // under recompute in the first layer's, where only that layer's tensors are left.
  const auto [fields, jitter, loss] = GENERATE(table<std::string, Bytes, Bytes>({
      {"precision: bf16", 32768, 4096},
      {"precision: fp32", 65536, 8192},
      {"precision: amp_bf16", 65536, 4096},
      {"precision: bf16, recompute: full", 0, 4096},
      {"precision: fp32, recompute: full", 32768, 4096},
      {"precision: amp_bf16, recompute: full", 32768, 2048},
  }));
  CAPTURE(fields);
  const std::string job = "runtime: transformers, optimizer: sgd, " + fields;
  const Bytes plain = mixtral(job).peak_bytes;
  CHECK(mixtral(job + ", router_jitter: 0.1").peak_bytes - plain == jitter);
  CHECK(mixtral(job + ", router_aux_loss: 1").peak_bytes - plain == loss);
}

TEST_CASE("Mixtral's jitter in the other runtimes", "[bundled_plugins]") {
  using namespace bundled;
  // By hand: a tensor of the router's input's size in both layers.
  constexpr Bytes noise = Bytes{2} * 128 * 64 * 2;
  const std::string megatron = "runtime: megatron, precision: mixed_bf16";
  CHECK(kept_by("router_jitter", megatron) == noise);
  CHECK(kept_by("router_jitter", megatron + ", tp: 2, sequence_parallel: true") == noise / 2);
  CHECK(kept_by("router_jitter", megatron + ", recompute: full") == 0);
  const std::string selective = megatron + ", recompute: selective, recompute_ops: ";
  CHECK(kept_by("router_jitter", selective + "[core_attn]") == noise);
  // The product counts too where it does not take the place of a kept input.
  CHECK(kept_by("router_jitter", selective + "[layernorm]") == 2 * noise);
  CHECK(kept_by("router_jitter", megatron + ", shared_experts: 1") == 2 * noise);
  CHECK(kept_by("router_jitter", "runtime: torchtitan") == 2 * noise);
}

TEST_CASE("Mixtral's balancing loss in the other runtimes", "[bundled_plugins]") {
  using namespace bundled;
  // Measured for Megatron: 128 x 8 fp32 probabilities, 8 int64 counts and the loss.
  constexpr Bytes layer = 4164;
  CHECK(kept_by("router_aux_loss", "runtime: megatron") == 2 * layer);
  CHECK(kept_by("router_aux_loss", "runtime: megatron, recompute: full") == 0);
  CHECK(kept_by("router_aux_loss", "runtime: mindspore, recompute: full") == 0);
  // torchtitan has no Mixtral, so it gets the cautious answer: recompute drops nothing.
  CHECK(kept_by("router_aux_loss", "runtime: torchtitan, recompute: full") == 2 * layer);
}

TEST_CASE("the balancing loss is on by default, but not in transformers", "[bundled_plugins]") {
  CHECK(estimate_toy("name: mixtral, runtime: megatron").job["router_aux_loss"] == 1);
  CHECK(estimate_toy("name: mixtral, runtime: mindspore").job["router_aux_loss"] == 1);
  CHECK(estimate_text("model_type: mixtral").job["router_aux_loss"] == 0);
  CHECK(estimate_text("model_type: mixtral", "router_aux_loss: true").job["router_aux_loss"] == 1);
}

TEST_CASE("DeepSeek-V3's router while it chooses", "[bundled_plugins]") {
  using namespace bundled;
  // Measured: the peak of the routing, with its logits.
  CHECK(while_choosing("runtime: transformers") == 716800);
  CHECK(while_choosing("runtime: transformers, expert_groups: 4, top_groups: 2") == 702464);
  CHECK(while_choosing("runtime: megatron") == 729088);
  CHECK(while_choosing("runtime: megatron, expert_groups: 4, top_groups: 2") == 722944);
  // By hand: the logits, the scores and the biased scores, and the best 8 with their indices.
  CHECK(while_choosing("runtime: megatron, expert_groups: 1") == 128 * (3 * 256 * 4 + 8 * (4 + 8)));
}

TEST_CASE("DeepSeek-V3's groups set the peak when the experts are many and small",
          "[bundled_plugins]") {
  const auto peak = [](const std::string& groups) {
    return estimate_toy(
               bundled::kDeepSeek +
               ("runtime: transformers, experts: 4096, seq: 4096, expert_groups: " + groups))
        .peak_bytes;
  };
  // By hand, for each token: two masks and the masked scores over the experts; two indices, a score
  // and a mask for each group; and the four chosen groups.
  CHECK(peak("8") - peak("1") == Bytes{4096} * (4096 * (4 + 1 + 4) + 8 * (2 * 8 + 4 + 4) + 4 * 8));
}

TEST_CASE("DeepSeek-V3's router holds a bias, and the counts that update it", "[bundled_plugins]") {
  // By hand: an fp32 number for each expert in both layers.
  const auto [runtime, buffers] = GENERATE(
      table<std::string, Bytes>({{"transformers", 1}, {"megatron", 2}, {"torchtitan", 2}}));
  const Estimate hooked = estimate_toy(bundled::kDeepSeek + ("runtime: " + runtime));
  const Estimate plain = estimate_toy(
      bundled::kDeepSeek + ("experts: 256, top_k: 8, shared_experts: 1, q_lora_rank: 1536, "
                            "kv_lora_rank: 512, runtime: " +
                            runtime),
      {.no_hooks = true});
  CHECK(hooked.stages[0].resident_bytes - plain.stages[0].resident_bytes == buffers * 2 * 256 * 4);
}

TEST_CASE("plain deepseek is V3 only where it states latent attention", "[bundled_plugins]") {
  const std::string called = GENERATE("name: DeepSeek", "model_type: deepseek");
  const std::string fields = called + ", kv_heads: 4, experts: 16, top_k: 2";
  const Estimate older = estimate_toy(fields);
  CHECK(older.job["kv_lora_rank"] == 0);
  CHECK(older.stages[0].breakdown == estimate_toy(fields, {.no_hooks = true}).stages[0].breakdown);
  CHECK(estimate_toy(fields + ", kv_lora_rank: 16").job["router_fp32"] == true);
}

TEST_CASE("the routers' fields are checked", "[bundled_plugins]") {
  CHECK_THROWS_WITH(bundled::mixtral("router_jitter: -0.1"), Contains("router_jitter is negative"));
  CHECK_THROWS_WITH(bundled::mixtral("router_aux_loss: 0.02"), Contains("0 or 1"));
  const std::string deepseek = bundled::kDeepSeek;
  CHECK_THROWS_WITH(estimate_toy(deepseek + "expert_groups: 0"), Contains("at least 1"));
  CHECK_THROWS_WITH(estimate_toy(deepseek + "top_groups: 9"), Contains("1 to expert_groups"));
  CHECK(estimate_toy(deepseek + "expert_groups: 2").job["top_groups"] == 2);
}

}  // namespace memest::test
