#include "job/fields.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

Value job_with(const std::string& file, const std::string& options) {
  return estimate_toy(file, {.set = parse("{ " + options + " }").map()}).job;
}

}  // namespace

TEST_CASE("numbers and sizes are read as people write them", "[job]") {
  for (const char* text : {"4096", "4_096", " 4096 ", "4096.0", "4.096e3", "+4096"})
    CHECK(parse_number(text) == 4096);
  for (const char* text : {"", "nan", "inf", "4,096", "4096x", "_4", "1e999"})
    CHECK(!parse_number(text));
  CHECK(parse_size("58GB") == 58 * kGiB);
  CHECK(parse_size("52.5 gib") == 52.5 * kGiB);
  CHECK(parse_size("1024") == 1024);
  for (const char* text : {"GB", "-1GB", "5 apples", "1e30TB"}) CHECK(!parse_size(text));
}

TEST_CASE("every name and alias belongs to one field", "[job]") {
  for (const Field field : all_fields()) {
    CHECK(find_field(info(field).name) == field);
    for (const std::string& alias : split(info(field).aliases)) CHECK(find_field(alias) == field);
  }
  CHECK(find_field("Micro-Batch") == Field::micro_batch);
  CHECK(find_field("n_attMM") == Field::attention_matmuls);
}

TEST_CASE("the later source wins, and the earlier field follows", "[job]") {
  CHECK(job_with("dp: 4, tp: 2", "devices: 32")["dp"] == 16);
  CHECK(job_with("dp: 4", "tp: 2")["devices"] == 8);
  CHECK(job_with("devices: 8", "tp: 2")["dp"] == 4);
  CHECK(job_with("devices: 8, dp: 8", "tp: 2")["devices"] == 16);
  CHECK(job_with("dp: 2, global_batch: 16", "micro_batch: 2")["micro_batches"] == 4);
  CHECK(job_with("dp: 2, micro_batches: 4", "devices: 4")["global_batch"] == 16);
  CHECK(job_with("micro_batches: 4, micro_batch: 1", "global_batch: 8")["micro_batches"] == 8);
  CHECK(job_with("global_batch: 8, micro_batches: 2", "")["micro_batch"] == 4);
  CHECK(job_with("weight_bytes: 1", "precision: fp32")["weight_bytes"] == 4);
  CHECK(job_with("capacity: 1GB", "device: Ascend-910B")["capacity"] == std::floor(60.96 * kGiB));
  CHECK(job_with("full_recompute: [1]", "recompute: none")["full_recompute"].is_null());
  CHECK(job_with("recompute: full", "full_recompute: [1]")["recompute"] == "none");
}

TEST_CASE("what a saved job derived goes on following, unless it was edited", "[job]") {
  const Value saved = estimate_toy("experts: 4, dp: 4, sharding: zero1").job;
  Evaluator evaluator({.set = {{"ffn", 320}, {"tp", 2}, {"dp", 8}}}, saved);
  CHECK(evaluator.get("moe_ffn") == 320);
  CHECK(evaluator.get("etp") == 2);
  CHECK(evaluator.get("dp_shard") == 8);
  evaluator.set_config(merged(saved, parse("moe_ffn: 80")));
  CHECK(evaluator.get("moe_ffn") == 80);
}

TEST_CASE("an unset field reads as what is in force", "[job]") {
  Evaluator evaluator = toy("vocab: 1000, dp: 4, sharding: zero1");
  CHECK(evaluator.get("os_max_shard") == 4);
  CHECK(evaluator.get("padded_vocab") == 1024);
}

TEST_CASE("a setting without effect gets a warning", "[job]") {
  const char* fields =
      GENERATE("op: 8", "recompute: selective, recompute_ops: [gather]",
               "experts: 2, tokens_per_expert: [1, 1]",
               "census: {moe: {saved: 1, saved_tp: 0, working: 1, working_tp: 0}}");
  CHECK(estimate_toy(fields).warnings.size() == 1);
}

TEST_CASE("a source that contradicts itself is refused", "[job]") {
  CHECK_THROWS_WITH(estimate_toy("devices: 8, dp: 2"), Contains("devices is 8"));
  CHECK_THROWS_WITH(estimate_toy("global_batch: 8, micro_batch: 1, micro_batches: 2"),
                    Contains("global_batch is 8"));
  CHECK_THROWS_WITH(estimate_toy("h: 128"), Contains("same field"));
}

TEST_CASE("MemEst's names restate fields", "[job]") {
  const Value job = job_with("tp: 2", "sp: 2, has_fa: false, n_ffMM: 2, has_op: true, gmm: false");
  CHECK(job["sequence_parallel"] == true);
  CHECK(job["attention"] == "eager");
  CHECK(job["gated_mlp"] == false);
  CHECK(job["sharding"] == "zero3");
  CHECK(job["dropless"] == false);
  CHECK_THROWS_WITH(job_with("", "d_exp: 2"), Contains("follows from other fields"));
}

TEST_CASE("layers are placed", "[job]") {
  const auto layers = [](const std::string& fields) {
    return by_stage(estimate_toy(fields), &StageEstimate::layers);
  };
  CHECK(layers("layers: 10, pp: 4") == std::vector{3, 3, 2, 2});
  CHECK(layers("layers: 10, pp: 4, offset: [0, 1, 1, 0]") == std::vector{2, 3, 3, 2});
  CHECK(layers("layers: 7, mtp_layers: 1, pp: 4") == std::vector{2, 2, 2, 1});
  CHECK(layers("layers: 6, pp: 2, vpp: 2, layers_per_chunk: [[0, 2], [3, 1]]") ==
        std::vector{3, 3});
  CHECK_THROWS_WITH(layers("layers: 8, pp: 2, offset: [1, 0]"), Contains("offset adds up to 1"));
  CHECK_THROWS_WITH(layers("layers: 8, pp: 2, vpp: 2, offset: [0, 0]"), Contains("[chunk][stage]"));
  CHECK_THROWS_WITH(layers("pp: 4"), Contains("more than the 2 layers"));
}

TEST_CASE("a V schedule puts the output on the first stage", "[job]") {
  const Estimate estimate = estimate_toy("layers: 4, pp: 2, schedule: zero_bubble_v");
  CHECK(estimate.stages[0].layer_log.back().type == LayerType::output);
  CHECK(estimate.stages[1].layer_log.back().layer == 2);
}

TEST_CASE("a later pipeline sets a stated placement aside, and says so", "[job]") {
  const Estimate estimate = estimate_toy("layers: 8, pp: 2, offset: [1, -1]", {.set = {{"pp", 4}}});
  CHECK(by_stage(estimate, &StageEstimate::layers) == std::vector{2, 2, 2, 2});
  CHECK_THAT(join(estimate.assumptions), Contains("offset from"));
}

TEST_CASE("recompute counts are dealt over chunks and clipped", "[job]") {
  const Estimate estimate =
      estimate_toy("layers: 8, pp: 2, vpp: 2, full_recompute: [3, 9], selective_recompute: 2");
  CHECK(estimate.stages[0].chunks[0].full_recompute == 2);
  CHECK(estimate.stages[0].chunks[1].full_recompute == 1);
  CHECK(by_stage(estimate, &StageEstimate::full_recompute) == std::vector{3, 4});
  CHECK(by_stage(estimate, &StageEstimate::selective_recompute) == std::vector{1, 0});
}

TEST_CASE("bad jobs are refused with their cause", "[job]") {
  const auto [fields, words] = GENERATE(table<const char*, const char*>({
      {"micro_bach: 2", "did you mean 'micro_batch'?"},
      {"precision: bf61", "did you mean 'bf16'?"},
      {"schedule: gpip", "did you mean 'gpipe'?"},
      {"tp: 3", "tp (3) does not divide heads (4)"},
      {"tp: 0", "tp must be at least 1"},
      {"seq: 1.5", "whole number"},
      {"layers: 10001", "limit of 10000"},
      {"global_batch: 100000", "limit of 65536"},
      {"experts: 4, top_k: 5", "top_k (5)"},
      {"experts: 4, ep: 2", "does not divide the 1 devices"},
      {"seq_split: 2", "does not split sequences"},
      {"hidden: null, vocab: null", "lacks hidden, vocab"},
      {"hidden: 2000000000, ffn: 2000000000", "overflows"},
      {"census: {dense: {saved: 1}}", "needs saved_tp"},
      {"mtp_layers: 1, pp: 2, mtp_per_chunk: [1, 0]", "needs layers_per_chunk"},
      {"experts: 4, lora_rank: 4, lora_targets: [up_proj]", "names no matrix"},
      {"memest: 2", "upgrade memest"},
  }));
  CHECK_THROWS_WITH(estimate_toy(fields), Contains(words));
}

}  // namespace memest::test
