#include "readers/megatron/megatron.hpp"

#include "readers/rules/rules.hpp"

#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kSmall =
    "--num-layers 8 --hidden-size 512 --num-attention-heads 8 --seq-length 256 --vocab-size 1000 "
    "--micro-batch-size 2 --bf16 ";

Estimate with_flags(const std::string& flags, const std::string& set = "devices: 8") {
  return estimate_text(kSmall + flags, set);
}

std::string placement(const std::string& flags) {
  return to_text(with_flags("--pipeline-model-parallel-size 2 " + flags).job["layers_per_chunk"]);
}

}  // namespace

TEST_CASE("Megatron's defaults apply", "[megatron]") {
  const Estimate estimate = with_flags("--num-query-groups 2");
  const Value& job = estimate.job;
  CHECK(job["kv_heads"] == 8);
  CHECK(job["ffn"] == 2048);
  CHECK(job["tie_embeddings"] == true);
  CHECK(job["hidden_dropout"] == 0.1);
  CHECK(job["micro_batches"] == 1);
  CHECK(with_flags("--swiglu").job["ffn"] == 1344);
  // GPT-2's count: 12 h^2 + 13 h a layer, both tables, and the final norm.
  CHECK(estimate.parameters == 8 * (12 * 512 * 512 + 13 * 512) + (1000 + 256) * 512 + 2 * 512);
}

TEST_CASE("each flag is priced, listed, refused or warned of", "[megatron]") {
  const Estimate estimate = with_flags("--lr 1e-4 --cuda-graph-impl local --swigl");
  CHECK_THAT(join(estimate.unmodelled), Contains("--cuda-graph-impl"));
  REQUIRE(estimate.warnings.size() == 1);
  CHECK_THAT(estimate.warnings[0], Contains("did you mean 'swiglu'?"));
  CHECK(with_flags("--cuda-graph-impl none").unmodelled.empty());
  CHECK_THROWS_WITH(with_flags("--encoder-num-layers 2"), Contains("T5"));
  CHECK_THROWS_WITH(with_flags("--swiglu false"), Contains("takes no value"));
  CHECK_THROWS_WITH(with_flags("--attention-backend unfsed"), Contains("did you mean 'unfused'?"));
  CHECK(with_flags("--num-experts 4 --first-k-dense-replace -1").job["dense_layers"] == 0);
  CHECK_THROWS_WITH(with_flags("--kv-channels"), Contains("needs a value"));
  CHECK_THROWS_WITH(
      estimate_text("--num-layers 2 --hidden-size 64 --num-attention-heads 2 --seq-length 8"),
      Contains("--devices N") && Contains("--set vocab=N"));
}

TEST_CASE("the table's priced flags are those that the reader reads", "[megatron]") {
  std::string reader;
  for (const char* part : {"model", "pipeline", "training", "tuning", "kernels", "hybrid"}) {
    reader += read_text(source_path(fmt::format("core/readers/megatron/{}.cpp", part)));
  }
  Words in_rules;
  const std::function<void(const Value&)> gather = [&](const Value& rules) {
    const auto add = [&](const std::string& key) {
      in_rules.push_back(key.substr(0, key.find('.')));
    };
    visit_keys(rules, add);
    visit_rule(rules["if"], add);
    for (const auto& [name, section] : rules["sections"].map()) gather(section);
  };
  gather(load_config("formats/megatron.yaml"));
  const Value layers = load_config("megatron_layers.yaml");
  for (const auto& [part, rules] : layers["parts"].map()) gather(rules);
  const Value table = load_config("megatron_flags.yaml");
  for (const std::string& flag : split(table["priced"].text(), " \n")) {
    CAPTURE(flag);
    CHECK(
        (contains(in_rules, fold_key(flag)) || reader.find('"' + flag + '"') != std::string::npos));
  }
}

TEST_CASE("layers are placed as Megatron places them", "[megatron]") {
  CHECK(placement("--num-layers-per-virtual-pipeline-stage 2") == "[[2,2],[2,2]]");
  CHECK(placement("--decoder-first-pipeline-num-layers 3") == "[[3,5]]");
  CHECK(placement("--mtp-num-layers 1") == "[[4,4]]");
  CHECK(placement("--num-layer-list 5,3") == "[[5,3]]");
  CHECK(placement("--noop-layers 0,6,7") == "[[3,2]]");
  CHECK(placement("--num-layers 6 --account-for-embedding-in-pipeline-split "
                  "--account-for-loss-in-pipeline-split "
                  "--num-virtual-stages-per-pipeline-rank 2") == "[[1,2],[2,1]]");
  CHECK(placement("--pipeline-model-parallel-layout 'Et|(t*3|)*2tL'") == "[[1,3],[3,1]]");
  CHECK_THAT(join(with_flags("--num-layers 7 --pipeline-model-parallel-size 2").warnings),
             Contains("Megatron refuses"));
  CHECK_THROWS_WITH(placement("--pipeline-model-parallel-layout 'Et|t|tL'"), Contains("3 chunks"));
}

TEST_CASE("an option gives what the same change in the flags would", "[megatron]") {
  const std::string rest =
      GENERATE("--num-layers-per-virtual-pipeline-stage 1",
               "--num-virtual-stages-per-pipeline-rank 2", "--mtp-num-layers 1",
               "--num-layers 6 --account-for-embedding-in-pipeline-split "
               "--account-for-loss-in-pipeline-split",
               "--num-layers-per-virtual-pipeline-stage 1 --recompute-granularity full "
               "--recompute-method block",
               "--transformer-impl local --attention-softmax-in-fp32");
  const Estimate by_option =
      with_flags(rest + " --pipeline-model-parallel-size 2", "devices: 8, pp: 4, seq: 8192");
  const Estimate by_flag = with_flags(rest + " --pipeline-model-parallel-size 4 --seq-length 8192");
  CHECK(by_stage(by_option, &StageEstimate::peak_bytes) ==
        by_stage(by_flag, &StageEstimate::peak_bytes));
}

TEST_CASE("a second file of flags changes only what it states", "[megatron]") {
  const Folder folder;
  Evaluator both(EvaluatorOptions{.files = {folder.write("a", std::string(kSmall) + "--swiglu"),
                                            folder.write("b", "--num-layers 4")},
                                  .set = {{"devices", 1}}});
  CHECK(both.get("layers") == 4);
  CHECK(both.get("gated_mlp") == true);
}

TEST_CASE("layouts and list expressions are expanded within limits", "[megatron]") {
  CHECK(expand_layout("E(t|)*2,t*2,m,L") == "Et|t|ttmL");
  CHECK(expand_list("([0]*2 + [1, 0])*2") == std::vector{0, 0, 1, 0, 0, 0, 1, 0});
  CHECK_THROWS_WITH(expand_layout("E(t|)*99999999999L"), Contains("limit"));
  CHECK_THROWS_WITH(expand_layout("E()*99999999999L"), Contains("limit"));
  CHECK_THROWS_WITH(expand_layout("E(tx)L"), Contains("at 'x)L'"));
  CHECK_THROWS_WITH(expand_list("__import__('os')"), Contains("cannot read"));
}

TEST_CASE("recompute flags", "[megatron]") {
  const std::string full =
      "--pipeline-model-parallel-size 2 --recompute-granularity full --recompute-method ";
  CHECK(with_flags(full + "uniform --recompute-num-layers 2").job["recompute_group"] == 2);
  CHECK(by_stage(
            with_flags(full +
                       "block --recompute-num-layers 1 --num-layers-per-virtual-pipeline-stage 2"),
            &StageEstimate::full_recompute) == std::vector{2, 2});
  CHECK(to_text(with_flags("--recompute-activations --recompute-modules layernorm mlp")
                    .job["recompute_ops"]) == "[norm_output,mlp]");
}

TEST_CASE("bytes per parameter follow the precision flags", "[megatron]") {
  const auto resident = [](const std::string& flags) {
    const StageEstimate stage =
        with_flags("--no-gradient-accumulation-fusion " + flags, "devices: 4, device: cpu")
            .stages[0];
    return static_cast<double>(stage.resident_bytes) / static_cast<double>(stage.parameters);
  };
  CHECK(resident("") == 18);
  CHECK(resident("--grad-reduce-in-bf16") == 20);
  CHECK(resident("--use-distributed-optimizer") == 6 + 12.0 / 4);
  CHECK(resident("--use-distributed-optimizer --num-distributed-optimizer-instances 2") ==
        6 + 12.0 / 2);
  CHECK(resident(
            "--use-distributed-optimizer --use-precision-aware-optimizer --exp-avg-dtype bf16") ==
        6 + 8.0 / 4);
  CHECK(resident("--optimizer-cpu-offload --optimizer-offload-fraction 0.5") == 12);
}

TEST_CASE("the three losses, and deferred weight gradients", "[megatron]") {
  const auto output = [](const std::string& flags) {
    const std::string large =
        "--vocab-size 131072 --pipeline-model-parallel-size 2 --global-batch-size 64 ";
    return static_cast<double>(category(with_flags(large + flags).stages[1], "output")) /
           (512.0 * 131072);
  };
  const std::string in_place = "--cross-entropy-loss-fusion --cross-entropy-fusion-impl te ";
  CHECK(output("") == Approx(6).epsilon(0.01));
  CHECK(output("--cross-entropy-loss-fusion") == Approx(10).epsilon(0.01));
  CHECK(output(in_place) == Approx(2).epsilon(0.02));
  CHECK(output(in_place + "--defer-embedding-wgrad-compute --wgrad-deferral-limit 3") ==
        Approx(8).epsilon(0.02));
}

TEST_CASE("overlapping the experts' exchange takes no more in flight", "[megatron]") {
  const std::string interleaved =
      "--pipeline-model-parallel-size 2 --num-layers-per-virtual-pipeline-stage 2 "
      "--global-batch-size 64 --num-experts 4 ";
  CHECK(with_flags(interleaved + "--overlap-moe-expert-parallel-comm").stages[0].in_flight == 5);
}

TEST_CASE("a MODEL_ARGS file", "[megatron]") {
  const Estimate estimate = estimate_text(
      "ENV_VARS: {WIDTH: 256}\nBASE: &base {--num-layers: 2, --swiglu: true}\nMODEL_ARGS:\n  <<: "
      "*base\n"
      "  --swiglu: false\n  --hidden-size: ${WIDTH}\n  --num-attention-heads: 4\n  --seq-length: "
      "64\n"
      "  --save: ${OUT}/x\n  --recompute-modules: \"[mlp moe]\"\n",
      "devices: 1, vocab: 100");
  CHECK(estimate.job["ffn"] == 1024);
  CHECK(to_text(estimate.job["recompute_ops"]) == "[mlp,moe]");
}

TEST_CASE("a switch of MODEL_ARGS may come from a variable", "[megatron]") {
  const auto is_gated = [](const std::string& word) {
    return estimate_text(
               "ENV_VARS: {GATE: " + word +
                   "}\nMODEL_ARGS:\n  --num-layers: 1\n  --hidden-size: 64\n"
                   "  --num-attention-heads: 4\n  --seq-length: 64\n  --swiglu: ${GATE}\n",
               "devices: 1, vocab: 100")
        .job["gated_mlp"];
  };
  CHECK(is_gated("true") == true);
  CHECK(is_gated("False") == false);
}

TEST_CASE("sizes that Megatron works out follow the options", "[megatron]") {
  const auto job = [](const std::string& flags, const std::string& set) {
    return with_flags(flags, "devices: 8, " + set).job;
  };
  CHECK(job("", "hidden: 1024")["ffn"] == 4096);
  CHECK(job("--swiglu", "hidden: 4096")["ffn"] == 10880);
  CHECK(job("--ffn-hidden-size 100", "hidden: 1024")["ffn"] == 100);
  CHECK(job("", "experts: 4")["top_k"] == 2);
  CHECK(job("", "heads: 16")["kv_heads"] == 16);
  CHECK(job("", "heads: 16, kv_heads: 2")["kv_heads"] == 2);
  CHECK(job("--num-experts 4 --ffn-hidden-size 128", "ffn: 64")["moe_ffn"] == 64);
  CHECK(job("--num-experts 4 --moe-shared-expert-intermediate-size 512",
            "moe_ffn: 128")["shared_experts"] == 4);
  CHECK(job("--num-experts 8 --expert-model-parallel-size 2 --moe-tp-extend-ep", "tp: 4")["ep"] ==
        8);
}

TEST_CASE("a placement follows pp where it can, and is else set aside", "[megatron]") {
  const auto placed = [](const std::string& flags, const std::string& set) {
    const Estimate estimate =
        with_flags("--pipeline-model-parallel-size 2 " + flags, "devices: 8, " + set);
    const bool is_set_aside = join(estimate.assumptions).find("set aside") != std::string::npos;
    return to_text(estimate.job["layers_per_chunk"]) + (is_set_aside ? " aside" : "");
  };
  CHECK(placed("--decoder-first-pipeline-num-layers 5", "pp: 4") == "[[5,1,1,1]]");
  CHECK(placed("--decoder-first-pipeline-num-layers 3", "layers: 10") == "[[3,7]]");
  CHECK(placed("--decoder-first-pipeline-num-layers 3", "pp: 4") == "[[2,2,2,2]] aside");
  const std::string layout = "--pipeline-model-parallel-layout 'Et|t*3|t*3|tL'";
  CHECK(placed(layout, "pp: 4") == "[[1,3,3,1]]");
  CHECK(placed(layout, "pp: 1") == "[[8]] aside");
  CHECK(with_flags("--num-layers 7 --pipeline-model-parallel-size 2", "devices: 8, layers: 8")
            .warnings.empty());
}

TEST_CASE("attention is fused only where Megatron has a kernel", "[megatron]") {
  const std::string fp32 =
      "--num-layers 2 --hidden-size 64 --num-attention-heads 4 --seq-length 64 --vocab-size 128";
  CHECK(estimate_text(fp32, "devices: 1").job["attention"] == "eager");
  CHECK(estimate_text(fp32, "devices: 1, precision: mixed_bf16").job["attention"] == "flash");
  CHECK(with_flags("", "devices: 1, precision: fp32").job["attention"] == "eager");

  const std::string local = "--transformer-impl local --use-flash-attn ";
  const Estimate in_megatron = with_flags(local);
  CHECK(in_megatron.job["attention"] == "eager");
  CHECK_THAT(join(in_megatron.assumptions), Contains("--use-flash-attn"));
  CHECK(with_flags(local + "--use-fused-rmsnorm").job["attention"] == "flash");
  CHECK(with_flags(local, "devices: 8, device: Ascend-910B").job["attention"] == "flash");
  CHECK(with_flags(local, "devices: 8, attention: flash").job["attention"] == "flash");
}

TEST_CASE("no wildcard or spelling hides a flag that changes memory", "[megatron]") {
  const auto listed = [](const std::string& flags) { return join(with_flags(flags).unmodelled); };
  for (const char* flag : {"--logits-load-dir teacher", "--disable-fp8-wgrad", "--no-fp8-wgrad",
                           "--activation-offload-fraction 0", "--enable-mhc-connections"}) {
    CHECK_THAT(listed(flag), Catch::EndsWith("(adds memory)"));
  }
  CHECK_THAT(listed("--freeze-all-layers"), Catch::EndsWith("(saves memory)"));
  const Estimate quiet = with_flags(
      "--no-tp-comm-overlap-ag --disable-align-grad-reduce --otel-enabled --grpo-group-size 4 "
      "--activation-offload-fraction 1.0 --reuse-grad-buf-for-mxfp8-param-ag");
  CHECK(quiet.unmodelled.empty());
  CHECK(quiet.warnings.empty());
  CHECK(with_flags("--dataloader-inter-document-masking").job["dense_mask"] == false);
}

TEST_CASE("the tokenizer has the last word on the vocabulary", "[megatron]") {
  CHECK_THAT(join(with_flags("--tokenizer-type HuggingFaceTokenizer").assumptions),
             Contains("tokenizer"));
  CHECK_THAT(join(with_flags("--tokenizer-type NullTokenizer").assumptions),
             !Contains("tokenizer"));
}

TEST_CASE("who holds the master weights decides their width", "[megatron]") {
  const auto widths = [](const std::string& flags) {
    const Value job = with_flags("--use-distributed-optimizer " + flags).job;
    return fmt::format("{} {} {}", job["gradient_bytes"].number(), job["master_bytes"].number(),
                       job["gradient_copy_bytes"].number());
  };
  const std::string aware = "--use-precision-aware-optimizer --main-grads-dtype bf16 ";
  CHECK(widths(aware + "--fp8-format hybrid") == "2 2 0");
  CHECK(widths(aware + "--fp8-format hybrid --fp8-recipe tensorwise") == "2 4 4");
  CHECK(widths(aware + "--fp8-format hybrid --fp8-recipe tensorwise --main-params-dtype fp16") ==
        "2 2 0");
  CHECK(widths(aware + "--optimizer-cpu-offload") == "2 4 4");
  CHECK(widths("--use-megatron-fsdp --megatron-fsdp-main-grads-dtype bf16") == "2 4 4");
  CHECK(widths("--use-megatron-fsdp --megatron-fsdp-main-params-dtype bf16") == "4 2 0");
}

TEST_CASE("what expert layers leave behind between steps", "[megatron]") {
  const auto stage = [](const std::string& flags) {
    return with_flags(flags, "devices: 8, device: H100").stages[0];
  };
  const char* workspace = "Transformer Engine's GEMM workspace";
  CHECK(tensor(stage("--transformer-impl local"), workspace) == 0);
  CHECK(tensor(stage("--transformer-impl local --num-experts 4"), workspace) >= 32 << 20);

  const std::string experts =
      "--num-experts 4 --expert-model-parallel-size 4 --moe-token-dispatcher-type alltoall ";
  // Eight layers, each with an input and its gradient of 2 x 256 tokens x 512 in bf16.
  CHECK(stage(experts + "--overlap-moe-expert-parallel-comm").resident_bytes -
            stage(experts).resident_bytes ==
        8 * 2 * 512 * 512 * 2);
}

TEST_CASE("a script is read and never run, and says what it lacks", "[megatron]") {
  const Folder folder;
  const std::string script = folder.write(
      "train.sh",
      fmt::format(
          "#!/bin/bash\ntouch made\nGPUS=$(touch made; echo 8)\ntorchrun --nproc_per_node $GPUS "
          "pretrain_gpt.py {} --tensor-model-parallel-size $1 --save $DIR > made\n",
          kSmall));
  const Finished lacking = run_memest({"run", script}, folder.path());
  CHECK(lacking.status == 2);
  CHECK_THAT(lacking.err, Contains("--env GPUS=") && Contains("$1") && !Contains("DIR"));
  const Finished given =
      run_memest({"run", script, "--json", "--env", "GPUS=8", "--", "2"}, folder.path());
  CHECK(parse(given.out)["job"]["dp"] == 4);
  CHECK(!std::filesystem::exists(folder.path("made")));
}

TEST_CASE("a count with a thousands point is refused", "[megatron]") {
  CHECK_THROWS_WITH(estimate_text("--num-layers 2 --hidden-size 64 --num-attention-heads 4 "
                                  "--seq-length 128 --vocab-size 32.000",
                                  "devices: 1"),
                    Contains("ambiguous"));
}

}  // namespace memest::test
