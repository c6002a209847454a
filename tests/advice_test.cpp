// Advice in a recipe's own keys, checked by editing the recipe as a user would and running it.

#include "support/recipes.hpp"

namespace memest::test {
namespace {

/// Wide enough that weights, activations and logits each matter.
constexpr const char* kAdvisedModel = R"({"model_type": "llama", "num_hidden_layers": 16,
  "hidden_size": 2048, "num_attention_heads": 16, "intermediate_size": 8192, "vocab_size": 64000})";

class Advised : public Folder {
 public:
  Advised(const std::string& name, const std::string& recipe, Words options)
      : name_(name), recipe_(recipe), options_(std::move(options)) {
    write("config.json", kAdvisedModel);
    write(name, recipe);
  }

  Finished say(Words words, const std::string& file = "") const {
    words.insert(words.end(), {"config.json", file.empty() ? name_ : file, "--device", "H100"});
    words.insert(words.end(), options_.begin(), options_.end());
    return run_memest(words, path());
  }
  Value ask(Words words, const std::string& file = "") const {
    words.emplace_back("--json");
    const Finished result = say(words, file);
    INFO(result.err);
    REQUIRE(result.status < 2);
    return parse(result.out);
  }

  /// The plan's `set` as options, and its lines in the recipe, both give its figures.
  void check_read_back(const Value& plan, const Value& paste) const {
    CAPTURE(recipe_, plan);
    CHECK(ask(with_options(plan["set"]))["required_bytes"] == plan["required_bytes"]);
    REQUIRE(paste["text"].is_text());
    const std::string& text = paste["text"].text();
    const std::string lines = text.substr(text.find('\n') + 1);
    write("edited-" + name_, name_.ends_with(".sh")
                                 ? recipe_ + " " + lines
                                 : to_text(merged(parse(recipe_), parse(lines))));
    CHECK(ask(with_options(paste["assumes"]), "edited-" + name_)["required_bytes"] ==
          plan["required_bytes"]);
  }

 private:
  static Words with_options(const Value& set) {
    Words words = {"run"};
    for (const auto& [name, value] : set.map())
      words.insert(words.end(), {"--set", name + "=" + to_text(value)});
    return words;
  }

  std::string name_;
  std::string recipe_;
  Words options_;
};

const std::string kFullRecipe =
    "{model_name_or_path: m, template: t, finetuning_type: full, bf16: true, cutoff_len: 2048, "
    "per_device_train_batch_size: 4}";

TEST_CASE("each change that explain offers reads back with its figures", "[advice]") {
  const auto [name, recipe] = GENERATE(table<std::string, std::string>(
      {{"factory.yaml", kFullRecipe},
       {"trl.yaml", "{model_name_or_path: m, dtype: bfloat16, gradient_checkpointing: false}"},
       {"axolotl.yaml",
        "{base_model: m, sequence_len: 2048, micro_batch_size: 4, lora_dropout: 0.1, "
        "plugins: [axolotl.integrations.liger.LigerPlugin]}"},
       {"automodel.yaml",
        "{model: {_target_: M, pretrained_model_name_or_path: m}, dataset: {seq_length: 2048}, "
        "step_scheduler: {local_batch_size: 4}}"},
       {"swift.sh", "swift sft --model m --train_type full --max_length 8192"},
       {"verl.sh",
        "python -m verl.trainer.main_ppo algorithm.adv_estimator=grpo trainer.n_gpus_per_node=1 "
        "actor_rollout_ref.rollout.tensor_model_parallel_size=1 "
        "actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu=16"}}));
  const std::string capacity = GENERATE("capacity=14GB", "capacity=12GB");
  const Advised job(name, recipe, {"--set", capacity});
  const Value changes = job.ask({"explain"})["changes"];
  int edits = 0;
  for (const Value& change : changes.list()) {
    if (change["paste"].is_null()) continue;
    job.check_read_back(change, change["paste"]);
    ++edits;
  }
  CAPTURE(name, capacity);
  CHECK(edits > 0);
}

TEST_CASE("search and max give the recipe's lines", "[advice]") {
  const Advised several("job.yaml", kFullRecipe, {"--devices", "8", "--set", "capacity=14GB"});
  const Value found = several.ask({"search"});
  CHECK(found["paste"]["format"] == "llamafactory");
  CHECK_THAT(found["paste"]["text"].text(), Contains("fsdp:"));
  several.check_read_back(found["results"].list().at(0), found["paste"]);

  const Advised one("job.yaml", kFullRecipe, {});
  for (const std::string field : {"seq", "micro_batch"}) {
    const Value largest = one.ask({"max", field});
    one.check_read_back(largest, largest["paste"]);
  }
}

TEST_CASE("a DeepSpeed stage is changed where the recipe has it", "[advice]") {
  const auto stage_lines = [](const std::string& deepspeed) {
    const Advised job("job.yaml",
                      "{model_name_or_path: m, template: t, finetuning_type: full, bf16: true, "
                      "per_device_train_batch_size: 1, deepspeed: " +
                          deepspeed + "}",
                      {"--devices", "16", "--set", "capacity=12GB"});
    job.write("zero.json", R"({"zero_optimization": {"stage": 1, "reduce_bucket_size": 1e6}})");
    const double needed = job.ask({"run", "--set", "sharding=zero3"})["required_bytes"].number();
    return job
        .ask({"search", "--vary", "sharding", "--margin",
              fmt::format("{:.0f}", 12 * kGiB - needed)})["paste"]["text"]
        .text();
  };
  CHECK(stage_lines("zero.json") == "# in zero.json\nzero_optimization:\n  stage: 3\n");
  CHECK(stage_lines("{zero_optimization: {stage: 1, reduce_bucket_size: 1e6}}") ==
        "# in job.yaml\ndeepspeed:\n  zero_optimization:\n    stage: 3\n");
}

TEST_CASE("a flag that takes a mapping gets all of it", "[advice]") {
  const Advised job("run.sh", "trl sft --model_name_or_path m",
                    {"--devices", "8", "--set", "capacity=14GB"});
  const Value found = job.ask({"search"});
  CHECK_THAT(found["paste"]["text"].text(), Contains(R"(--fsdp_config '{"version": 2}')"));
  job.check_read_back(found["results"].list().at(0), found["paste"]);
}

TEST_CASE("a search shards nothing on one device, and may keep the recipe", "[advice]") {
  const Advised job("job.yaml", kFullRecipe, {"--micro-batch", "4", "--recompute", "full"});
  CHECK(job.ask({"search"})["evaluated"] == 1);
  CHECK_THAT(job.say({"search"}).out, Contains("nothing needs changing"));
}

TEST_CASE("experts are quantised as a last step", "[advice]") {
  const Advised job("experts.yaml", "{memest: 1, experts: 32, top_k: 2, moe_ffn: 2048}",
                    {"--set", "capacity=10GB"});
  const Value changes = job.ask({"explain"})["changes"];
  REQUIRE_FALSE(changes.list().empty());
  for (const Value& change : changes.list()) CHECK(change["set"]["quantize_experts"] == true);
}

TEST_CASE("a kernel that the tool would not use is not offered", "[advice]") {
  const Advised job("job.yaml", "{model_name_or_path: m, template: t, stage: dpo, bf16: true}",
                    {"--set", "capacity=12GB"});
  const Value changes = job.ask({"explain"})["changes"];
  REQUIRE_FALSE(changes.list().empty());
  for (const Value& change : changes.list()) CHECK(change["set"]["loss"].is_null());
}

TEST_CASE("where nothing else fits, adapters are offered and marked", "[advice]") {
  // 1.3B weights with their gradients take 10 GiB in fp32, whatever the optimizer.
  const Advised job("empty.yaml", "{memest: 1}", {"--set", "capacity=6GB"});
  const Value changes = job.ask({"explain"})["changes"];
  REQUIRE_FALSE(changes.list().empty());
  for (const Value& change : changes.list()) {
    CHECK(change["changes_training"] == true);
    CHECK(change["set"]["lora_rank"] == 16);
    CHECK(change["required_bytes"].number() <= 6 * kGiB);
  }
  CHECK(changes.list().back()["set"]["quantize"] == "nf4");
  for (const Words& command : {Words{"explain"}, Words{"search"}, Words{"max", "seq"}})
    CHECK_THAT(job.say(command).out, Contains("changes what is trained") && Contains("nf4"));
}

}  // namespace
}  // namespace memest::test
