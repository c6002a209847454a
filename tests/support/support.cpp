#include "support.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "readers/catalog.hpp"
#include "readers/document/document.hpp"
#include "readers/formats.hpp"

namespace memest::test {

Value parse(const std::string& text) {
  Warnings warnings;
  return parse_document(decode_source("text", text), warnings);
}

Value toy_job(const std::string& fields) {
  return merged(
      parse("{memest: 1, name: toy, layers: 2, hidden: 64, heads: 4, kv_heads: 2, ffn: 160, "
            "vocab: 1024, seq: 128, device: cpu}"),
      parse("{ " + fields + " }"));
}

Evaluator toy(const std::string& fields, EvaluatorOptions options) {
  options.log_level = 0;
  return {std::move(options), toy_job(fields)};
}

Estimate estimate_toy(const std::string& fields, EvaluatorOptions options) {
  return toy(fields, std::move(options)).estimate();
}

Estimate estimate_text(const std::string& text, const std::string& set) {
  const Folder folder;
  return Evaluator(EvaluatorOptions{.files = {folder.write("input", text)},
                                    .set = parse("{ " + set + " }").map(),
                                    .log_level = 0})
      .estimate();
}

Bytes category(const StageEstimate& stage, const std::string& name) {
  const auto found = std::ranges::find(stage.breakdown, name, &Breakdown::value_type::first);
  REQUIRE(found != stage.breakdown.end());
  return found->second;
}

Bytes tensor(const StageEstimate& stage, const std::string& name) {
  Bytes bytes = 0;
  for (const Tensor& alive : stage.tensors) bytes += alive.name == name ? alive.bytes : 0;
  return bytes;
}

std::string random_fields(std::mt19937& random) {
  const auto pick = [&](std::string_view choices) {
    const Words words = split(choices, "|");
    return words[random() % words.size()];
  };
  static const auto registry = builtin_registry();
  const std::string schedule =
      pick("1f1b|1f1b|gpipe|zero_bubble|zero_bubble_v|dualpipe_v|seqpipe|seqsmartvpp");
  return join({
      "layers: " + pick("12|13|16"),
      "runtime: " + pick(join(registry->runtimes.names(), "|")),
      "precision: " + pick(join(choice_names(kPrecisions), "|")),
      "optimizer: " + pick(join(registry->optimizers.names(), "|")),
      "sharding: " + pick(join(choice_names(kShardings), "|")),
      "cp_algorithm: " + pick(join(choice_names(kCpAlgorithms), "|")),
      "fp8: " + pick("none|none|delayed|mxfp8"),
      pick("offload_ops: []|offload_ops: [core_attn, moe_act, attn_norm]|fused_wgrad: false"),
      "attention: " + pick("flash|eager"),
      "schedule: " + schedule,
      "vpp: " + (schedule.ends_with("_v") ? "2" : pick("1|2|3")),
      "seq_split: " + (schedule.starts_with("seq") ? pick("2|4") : "1"),
      "micro_batches: " + (schedule == "dualpipe_v" ? pick("8|11") : pick("1|4|9")),
      "pp: " + pick("1|2|4"),
      "tp: " + pick("1|2"),
      "cp: " + pick("1|2"),
      "dp: " + pick("2|4"),
      "sequence_parallel: " + pick("true|false"),
      "tie_embeddings: " + pick("true|false"),
      "mtp_layers: " + pick("0|0|1"),
      "hidden_dropout: " + pick("0|0.1"),
      pick("experts: 1|experts: 4, top_k: 2, ep: 2, shared_experts: 1, dense_layers: 1|"
           "experts: 4, top_k: 1, capacity_factor: 1.5"),
      pick("kv_lora_rank: 0|kv_lora_rank: 16, q_lora_rank: 24, qk_nope_head_dim: 16, v_head_dim: "
           "16"),
      pick("recompute: none|recompute: full|full_recompute: 1|recompute: full, recompute_group: 2|"
           "recompute: selective, recompute_ops: [mlp, ffn_act, softmax, gather, norm_input]"),
      pick("freeze: false|freeze: false|offload_activations: true|offload_optimizer: "
           "true|lora_rank: 4"),
  });
}

Folder::Folder() {
  std::string name = (std::filesystem::temp_directory_path() / "memest-test-XXXXXX").string();
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << text;
  return path(name);
}

Finished run_program(const Words& words, const std::string& folder) {
  const Folder streams;
  const std::string out = streams.path("out");
  const std::string err = streams.path("err");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT,
                                   S_IRWXU);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT,
                                   S_IRWXU);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  Words owned = words;
  std::vector<char*> argv;
  for (std::string& word : owned) argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_t child = 0;
  REQUIRE(posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ) == 0);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_text(out),
          read_text(err)};
}

Finished run_memest(Words arguments, const std::string& folder) {
  arguments.insert(arguments.begin(), build_path("bin/memest"));
  return run_program(arguments, folder);
}

std::string source_path(const std::string& relative) { return MEMEST_SOURCE "/" + relative; }
std::string build_path(const std::string& relative) { return MEMEST_BUILD "/" + relative; }

std::string read_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace memest::test
