// What Megatron refuses to run, as its own checks of the arguments state it.

#include "evaluator/session.hpp"
#include "plan/paste.hpp"
#include "plan/remedies.hpp"
#include "plan/search.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kDecoderFlags =
    "--num-layers 8 --hidden-size 256 --num-attention-heads 8 --seq-length 256 --vocab-size 1000 "
    "--position-embedding-type rope --micro-batch-size 1 --bf16 --use-distributed-optimizer ";
constexpr const char* kEightDevices = "devices: 8, device: cpu, ";
constexpr const char* kCannotRun = "the framework cannot run";

const std::string kOneBatch = "--global-batch-size 16 ";
const std::string kTwoChunks =
    kOneBatch + "--pipeline-model-parallel-size 2 --num-virtual-stages-per-pipeline-rank 2 ";
const std::string kFourExperts = "--num-experts 4 --sequence-parallel ";

Estimate run_decoder(const std::string& flags, const std::string& set = "") {
  return estimate_text(kDecoderFlags + flags, kEightDevices + set);
}

std::string decoder_warnings(const std::string& flags, const std::string& set = "") {
  return join(run_decoder(flags, set).warnings);
}

/// A file of flags, loaded as the planning commands load it.
class FlagFile {
 public:
  explicit FlagFile(const std::string& flags, const std::string& set = "")
      : text_(kDecoderFlags + flags),
        evaluator_(EvaluatorOptions{.files = {folder_.write("job.args", text_)},
                                    .set = parse("{" + (kEightDevices + set) + "}").map(),
                                    .log_level = 0}) {}

  const Engine& engine() { return session_of(evaluator_).engine(); }

  FoundPlans plans(const std::string& vary) {
    const std::vector<Field> fields = varied_fields(engine().model(), split(vary));
    return search(engine(), {.vary = fields, .budget = kLargestSize}).plans;
  }

  /// The file, after a user did as the paste says.
  std::string pasted(const Plan& plan) {
    const Paste paste = paste_of(engine().model(), plan);
    REQUIRE(paste.format == "megatron");
    REQUIRE(to_text(paste.assumes) == "{}");
    Words kept;
    bool is_removed = false;
    for (const std::string& word : split(text_)) {
      if (word.starts_with("--")) is_removed = contains(paste.remove, word);
      if (!is_removed) kept.push_back(word);
    }
    return join(kept, " ") + " " + paste.text;
  }

 private:
  Folder folder_;
  std::string text_;
  Evaluator evaluator_;
};

/// The flags run as they are; with `breach` they draw the warning; and a search over `vary` finds
/// exactly the plans in `expected`, each written as its values of those fields.
void check_demand(const std::string& flags, const std::string& breach, const std::string& warning,
                  const std::string& vary, const std::string& expected) {
  CHECK(decoder_warnings(flags).empty());
  CHECK_THAT(decoder_warnings(flags, breach), Contains(kCannotRun) && Contains(warning));
  Words found;
  for (const Plan& plan : FlagFile(flags).plans(vary)) {
    Words values;
    for (const std::string& name : split(vary)) values.push_back(to_text(Value(plan.set)[name]));
    found.push_back(join(values, "/"));
  }
  CHECK_THAT(found, Catch::UnorderedEquals(split(expected)));
}

template <class Items>
auto drawn_from(std::mt19937& random, const Items& items) {
  return items[random() % items.size()];
}

/// Flags that Megatron accepts on eight devices, or that another strategy makes acceptable.
std::string random_flags(std::mt19937& random) {
  const std::vector<Words> groups = {
      {kOneBatch, "--global-batch-size 32", "--step-batch-size-schedule '0:8 100:16'", ""},
      {"", "--swiglu", "--ffn-hidden-size 768", "--quick-geglu"},
      {"", "--group-query-attention --num-query-groups 2", "--kv-channels 64"},
      {"", "", kFourExperts, kFourExperts + "--disable-bias-linear --moe-tp-extend-ep",
       kFourExperts + "--moe-shared-expert-intermediate-size 512 --disable-bias-linear"},
      {"", "--pipeline-model-parallel-size 2",
       "--pipeline-model-parallel-size 2 --num-layers-per-virtual-pipeline-stage 1",
       "--pipeline-model-parallel-size 2 --decoder-first-pipeline-num-layers 2",
       "--pipeline-model-parallel-size 2 --pipeline-model-parallel-layout 'Et|t*3|t*3|tL'"},
      {"", "--recompute-activations",
       "--recompute-granularity full --recompute-method block --recompute-num-layers 1"},
      {"", "--transformer-impl local", "--cuda-graph-impl local", "--cp-comm-type a2a",
       "--use-precision-aware-optimizer --grad-reduce-in-bf16", "--no-overlap-p2p-communication",
       "--tensor-model-parallel-size 2 --sequence-parallel --tp-comm-overlap",
       "--overlap-param-gather --eval-global-batch-size 16"}};
  std::string flags;
  for (const Words& group : groups) flags += drawn_from(random, group) + " ";
  return flags;
}

}  // namespace

TEST_CASE("cp needs a fused attention kernel", "[megatron_plans]") {
  const std::string flag = GENERATE("--attention-backend unfused", "--transformer-impl local");
  check_demand(kOneBatch + flag, "cp: 2", "fused attention", "cp", "1");
}

TEST_CASE("a schedule of batch sizes gets no --global-batch-size", "[megatron_plans]") {
  const std::string flags = "--step-batch-size-schedule '0:16 1B:64'";
  check_demand(flags, "micro_batch: 4", "--step-batch-size-schedule", "micro_batch", "1 2");
  FlagFile file(flags);
  CHECK_THAT(file.pasted(file.plans("tp").front()),
             Contains("--step-batch-size-schedule") && !Contains("--global-batch-size"));
  FlagFile overridden(flags, "global_batch: 8");
  CHECK_THAT(overridden.pasted(overridden.plans("tp").front()),
             !Contains("--step-batch-size-schedule") && Contains("--global-batch-size 8"));
}

TEST_CASE("overlap in the warm-up and the flush needs interleaving", "[megatron_plans]") {
  check_demand(kTwoChunks + "--overlap-p2p-communication-warmup-flush", "vpp: 1", "warmup-flush",
               "vpp", "2 3 4");
}

TEST_CASE("hierarchical sizes must multiply to cp", "[megatron_plans]") {
  check_demand(kOneBatch +
                   "--context-parallel-size 4 --cp-comm-type a2a+p2p "
                   "--hierarchical-context-parallel-sizes 2 2",
               "cp: 2", "--hierarchical", "cp", "4");
}

TEST_CASE("gathering weights during the update needs interleaving", "[megatron_plans]") {
  check_demand(kTwoChunks + "--overlap-param-gather-with-optimizer-step", "vpp: 1",
               "with-optimizer-step", "vpp", "2 3 4");
}

TEST_CASE("experts with biases need etp 1", "[megatron_plans]") {
  check_demand(kOneBatch + kFourExperts, "tp: 2", "biases", "tp", "1 2 4 8");
  FlagFile file(kOneBatch + kFourExperts);
  for (const Plan& plan : file.plans("tp"))
    CHECK_THAT(file.pasted(plan), Contains("--expert-tensor-parallel-size 1"));
  CHECK(decoder_warnings(kFourExperts + "--disable-bias-linear", "tp: 2").empty());
}

TEST_CASE("CUDA graphs of layers limit recompute", "[megatron_plans]") {
  const std::string graphs = kOneBatch + "--cuda-graph-impl transformer_engine ";
  check_demand(graphs + "--attention-dropout 0", "recompute: full", "CUDA graphs", "recompute",
               "none selective");
  check_demand(graphs, "recompute: selective", "dropout", "recompute", "none");
  CHECK_THAT(decoder_warnings(graphs + "--recompute-granularity full --recompute-method block"),
             Contains("CUDA graphs"));
  CHECK(decoder_warnings("--cuda-graph-impl full_iteration", "recompute: full").empty());
  CHECK(decoder_warnings("--cuda-graph-impl none", "recompute: full").empty());
}

TEST_CASE("offloading layers takes no pipeline and no recompute", "[megatron_plans]") {
  check_demand(kOneBatch + "--cpu-offloading-num-layers 2", "pp: 2", "--cpu-offloading",
               "pp recompute", "1/none");
}

TEST_CASE("a group of micro-batches bounds pp and the batch", "[megatron_plans]") {
  const std::string group = "--microbatch-group-size-per-virtual-pipeline-stage ";
  check_demand(kTwoChunks + group + "2", "pp: 4", "group", "pp", "2");
  // Five micro-batches are groups of 3 and 2. Four would leave one, and two make no group.
  CHECK(decoder_warnings(kTwoChunks + group + "3", "global_batch: 20").empty());
  CHECK_THAT(decoder_warnings(kTwoChunks + group + "3"), Contains("group"));
  CHECK_THAT(decoder_warnings(kTwoChunks + group + "3", "global_batch: 8"), Contains("group"));
}

TEST_CASE("the optimizer's instances divide the experts' ranks", "[megatron_plans]") {
  check_demand(kOneBatch + "--num-experts 8 --num-distributed-optimizer-instances 2", "ep: 8",
               "instances", "ep", "1 2 4");
}

TEST_CASE("interleaving without overlapped sends needs three stages", "[megatron_plans]") {
  check_demand(kOneBatch + "--no-overlap-p2p-communication", "pp: 2, vpp: 2", "two stages",
               "pp vpp", "1/1 2/1 4/1 4/2 8/1");
}

TEST_CASE("all-to-all cp divides a rank's key-value heads", "[megatron_plans]") {
  check_demand(kOneBatch + "--cp-comm-type a2a --group-query-attention --num-query-groups 2",
               "cp: 4", "key-value heads", "tp cp", "1/1 1/2 2/1 4/1 8/1");
}

TEST_CASE("tp divides a padded vocabulary", "[megatron_plans]") {
  check_demand(kOneBatch + "--padded-vocab-size 1002", "tp: 4", "padded", "tp", "1 2");
}

TEST_CASE("the evaluation's batch divides into micro-batches", "[megatron_plans]") {
  const std::string batches = "--global-batch-size 64 --eval-global-batch-size 16 ";
  check_demand(batches, "micro_batch: 4", "--eval-global", "micro_batch", "1 2");
  CHECK(decoder_warnings(batches + "--eval-micro-batch-size 2", "micro_batch: 4").empty());
  CHECK_THAT(decoder_warnings(batches + "--eval-micro-batch-size 4"), Contains("--eval-global"));
  CHECK_THAT(decoder_warnings(kOneBatch + "--eval-micro-batch-size 4"), Contains("global batch"));
}

TEST_CASE("further flags that rule out a degree or a mode", "[megatron_plans]") {
  check_demand(kOneBatch + "--hybrid-context-parallel", "pp: 2", "no pipeline", "pp", "1");
  check_demand(kOneBatch + "--ckpt-format torch_dcp", "tp: 2", "torch_dcp", "tp pp", "1/1");
  check_demand(kOneBatch + "--enable-mhc-connections", "recompute: full", "mhc", "recompute",
               "none selective");
  CHECK_THAT(decoder_warnings("--sequence-parallel --tp-comm-overlap"), Contains("needs tp"));
  CHECK_THAT(decoder_warnings("--distribute-saved-activations"), Contains("checkpoints"));
}

TEST_CASE("only Megatron takes a tp above the key-value heads", "[megatron_plans]") {
  const std::string two_groups = kOneBatch + "--group-query-attention --num-query-groups 2";
  CHECK(FlagFile(two_groups).plans("tp").size() == 4);
  CHECK(decoder_warnings(two_groups, "tp: 8").empty());
  const std::string fused = GENERATE("true", "false");
  CHECK_THAT(join(estimate_toy("runtime: mindspore, tp: 4, fused_qkv: " + fused).warnings),
             Contains("tp does not divide kv_heads"));
}

TEST_CASE("the in-place loss is offered with its caveat", "[megatron_plans]") {
  const std::string flags = "--vocab-size 131072";
  const auto needed = static_cast<double>(run_decoder(flags).required_bytes);
  FlagFile file(flags);
  Words caveats;
  for (const Remedy& remedy : find_remedies(file.engine(), needed - 1)) {
    const Plan& plan = remedy.plan;
    if (plan.caveat != nullptr) caveats.push_back(to_text(plan.set) + plan.caveat);
  }
  REQUIRE(caveats.size() == 1);
  CHECK_THAT(caveats[0], Contains("in_place") && Contains("refused"));
}

TEST_CASE("an option gives what the same edit gives, in random flags", "[megatron_plans]") {
  const std::vector<std::pair<const char*, const char*>> edits = {
      {"tp: 2", "--tensor-model-parallel-size 2"},
      {"pp: 4", "--pipeline-model-parallel-size 4"},
      {"cp: 2", "--context-parallel-size 2"},
      {"hidden: 768", "--hidden-size 768"},
      {"heads: 16", "--num-attention-heads 16"},
      {"ffn: 512", "--ffn-hidden-size 512"},
      {"moe_ffn: 128", "--moe-ffn-hidden-size 128"},
      {"seq: 1024", "--seq-length 1024"},
      {"vocab: 5000", "--vocab-size 5000"},
      {"transformer_engine: false", "--transformer-impl local"},
      {"fp8: tensorwise", "--fp8-format hybrid --fp8-recipe tensorwise"}};
  std::mt19937 random(11);
  for (int trial = 0; trial < 150; ++trial) {
    const std::string flags = random_flags(random);
    const auto [option, edit] = drawn_from(random, edits);
    CAPTURE(flags, option);
    const Estimate by_option = run_decoder(flags, option);
    const Estimate by_edit = run_decoder(flags + edit);
    REQUIRE(by_option.parameters == by_edit.parameters);
    REQUIRE(by_stage(by_option, &StageEstimate::breakdown) ==
            by_stage(by_edit, &StageEstimate::breakdown));
    // Only an option is told that it changes nothing.
    Words warnings = by_option.warnings;
    std::erase_if(warnings, [](const std::string& text) { return text.ends_with("in this job"); });
    REQUIRE(warnings == by_edit.warnings);
  }
}

TEST_CASE("a pasted plan runs, and gives its figure, in random flags", "[megatron_plans]") {
  const Words axes = {"tp pp", "pp vpp", "tp ep sequence_parallel", "cp micro_batch",
                      "tp recompute sharding"};
  std::mt19937 random(12);
  int checked = 0;
  for (int trial = 0; trial < 40; ++trial) {
    FlagFile file(random_flags(random));
    for (const Plan& plan : file.plans(drawn_from(random, axes))) {
      const std::string pasted = file.pasted(plan);
      CAPTURE(pasted, to_text(plan.set));
      const Estimate estimate = estimate_text(pasted, kEightDevices);
      CAPTURE(estimate.warnings);
      REQUIRE(estimate.warnings.empty());
      REQUIRE(static_cast<double>(estimate.peak_bytes) == plan.peak);
      ++checked;
    }
  }
  CHECK(checked > 100);
}

TEST_CASE("the experts' overlap and the flex dispatcher have their limits", "[megatron_plans]") {
  const std::string overlap = kFourExperts +
                              "--expert-model-parallel-size 2 --moe-token-dispatcher-type alltoall "
                              "--overlap-moe-expert-parallel-comm ";
  CHECK_THAT(decoder_warnings(kTwoChunks + overlap), !Contains(kCannotRun));
  CHECK_THAT(decoder_warnings(kTwoChunks + overlap + "--use-megatron-fsdp"),
             Contains("no interleaving"));
  CHECK_THAT(decoder_warnings(kOneBatch + overlap + "--hybrid-layer-pattern ME*EME*E"),
             Contains("a hybrid model"));
  CHECK_THAT(decoder_warnings(kOneBatch + kFourExperts + "--moe-token-dispatcher-type flex"),
             Contains("several devices"));
  FlagFile early(kOneBatch + overlap + "--ep-overlap-early-attn-memory-release");
  const FoundPlans plans = early.plans("overlap_ep");
  REQUIRE(plans.size() == 2);
  for (const Plan& plan : plans) {
    const std::string flags = early.pasted(plan);
    const bool overlaps = flags.find("--overlap-moe") != std::string::npos;
    CHECK((flags.find("--ep-overlap-early") != std::string::npos) == overlaps);
  }
}

}  // namespace memest::test
