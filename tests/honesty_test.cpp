// No setting is dropped in silence, and an answer says how far it can be trusted.

#include <map>
#include <set>

#include "job/job.hpp"
#include "readers/document/json.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

const Words kRuntimes = {"megatron", "mindspore", "transformers", "torchtitan"};

/// A value for a number field that is not its present one.
Value other_value(Field field, const Value& present, std::mt19937& random) {
  const FieldType& type = info(field).type;
  const Words choices = choice_names(type.choices);
  switch (type.form) {
    case FieldType::Form::flag: return present.number() == 0;
    case FieldType::Form::choice: return choices[random() % choices.size()];
    case FieldType::Form::set: return Value::List{choices[random() % choices.size()]};
    default: return std::min(present.number() == 0 ? 2 : 2 * present.number(), type.most);
  }
}

Value figures(const Estimate& estimate) {
  const Value all = parse(to_json(estimate));
  return Value::List{all["stages"], all["parameters"], all["step_seconds"]};
}

std::string first_line(const std::string& fields) {
  return split(to_table(estimate_toy(fields)), "\n").front();
}

Value bound(const std::string& fields) { return parse(to_json(estimate_toy(fields)))["bound"]; }

/// A file with `$tp` and the like in it, each of which is an option's field too.
struct Template {
  std::string text;
  std::map<std::string, std::vector<int>> values;
  std::string options;
};

std::string filled(std::string text, const std::map<std::string, int>& values) {
  for (const auto& [name, value] : values) {
    const std::string mark = "$" + name + ";";
    if (const std::size_t at = text.find(mark); at != std::string::npos)
      text.replace(at, mark.size(), std::to_string(value));
  }
  return text;
}

}  // namespace

TEST_CASE("each stated field changes the result or draws a note", "[honesty]") {
  std::mt19937 random(11);
  const std::string runtime = GENERATE(from_range(kRuntimes));
  const std::string base =
      "device: H100, runtime: " + runtime +
      GENERATE(as<std::string>{}, "", ", experts: 4, top_k: 2, dp: 4, sharding: zero1");
  const Estimate before = estimate_toy(base);
  int tried = 0;
  for (const Field field : all_fields()) {
    if (is_tree(field) || info(field).group == Group::device) continue;
    const char* name = info(field).name;
    const Value value = other_value(field, before.job[name], random);
    // What is stated at memest's own default is no wish for a change.
    if (value == before.job[name] || value == Job().value(field)) continue;
    const std::string fields = fmt::format("{}, {}: {}", base, name, to_text(value));
    CAPTURE(fields);
    try {
      const Estimate after = estimate_toy(fields);
      ++tried;
      CHECK((figures(after) != figures(before) || after.warnings != before.warnings ||
             after.unmodelled != before.unmodelled));
    } catch (const InputError&) {
      continue;
    }
  }
  CHECK(tried > 100);
}

TEST_CASE("a field without effect is left out or idle, by whether a runtime prices it",
          "[honesty]") {
  CHECK(estimate_toy("runtime: mindspore, logit_softcap: true").unmodelled ==
        Words{"logit_softcap = true: the runtime mindspore has no rule for it"});
  const Estimate idle = estimate_toy("top_k: 2");
  CHECK(idle.unmodelled.empty());
  CHECK(idle.warnings == Words{"top_k = 2 changes nothing in this job"});
  CHECK(estimate_text(to_json(idle.job)).warnings.empty());
  CHECK_THAT(join(estimate_toy("image_tokens: 4, modules: {vision: {role: encoder, layers: 1, "
                               "hidden: 32, heads: 2, ffn: 64, pp: 2}}")
                      .warnings),
             Contains("vision.pp = 2 changes nothing"));
}

TEST_CASE("an option gives what the same edit to the file gives", "[honesty]") {
  const Template file = GENERATE(
      Template{"memest: 1\nlayers: $layers;\nhidden: $hidden;\nheads: $heads;\nffn: $ffn;\n"
               "vocab: 512\nseq: 64\nexperts: 4\ntp: $tp;\npp: $pp;\nmicro_batches: 4",
               {{"layers", {4, 6}},
                {"hidden", {64, 128}},
                {"heads", {4, 8}},
                {"ffn", {64, 256}},
                {"tp", {1, 2}},
                {"pp", {1, 2}}},
               "devices: 8"},
      Template{"{model_type: gpt2, n_layer: $layers;, n_embd: $hidden;, n_head: $heads;}",
               {{"layers", {2, 3}}, {"hidden", {64, 128}}, {"heads", {4, 8}}},
               "seq: 64"},
      Template{"{model_type: qwen2, num_hidden_layers: $layers;, hidden_size: $hidden;, "
               "num_attention_heads: $heads;, num_key_value_heads: null, use_sliding_window: true, "
               "sliding_window: 16, max_window_layers: 2}",
               {{"layers", {3, 6}}, {"hidden", {64, 128}}, {"heads", {4, 8}}},
               "seq: 64"},
      Template{"[model]\nname = 'deepseek_v3'\nflavor = 'debugmodel'\n[parallelism]\n"
               "pipeline_parallel_schedule = 'Interleaved1F1B'\ntensor_parallel_degree = $tp;\n"
               "pipeline_parallel_degree = $pp;\nexpert_parallel_degree = $ep;\n",
               {{"tp", {1, 2, 4}}, {"pp", {1, 2}}, {"ep", {1, 4}}},
               "devices: 8"},
      Template{"parallel_config: {data_parallel: 2, model_parallel: $tp;, pipeline_stage: $pp;, "
               "micro_batch_num: 4}\nrunner_config: {gradient_accumulation_steps: 2}\n"
               "parallel: {pipeline_config: {pipeline_interleave: true}}\n"
               "model: {model_config: {type: LlamaConfig, num_layers: 8, hidden_size: $hidden;, "
               "num_heads: 4, vocab_size: 512, seq_length: 64, pp_interleave_num: 2}}",
               {{"tp", {1, 2}}, {"pp", {1, 2}}, {"hidden", {128, 512}}},
               "device: H100"});
  std::mt19937 random(12);
  for (int trial = 0; trial < 25; ++trial) {
    std::map<std::string, int> stated;
    std::map<std::string, int> edited;
    std::string options = file.options;
    for (const auto& [name, values] : file.values) {
      stated[name] = values[random() % values.size()];
      edited[name] = values[random() % values.size()];
      if (edited[name] != stated[name]) options += fmt::format(", {}: {}", name, edited[name]);
    }
    CAPTURE(filled(file.text, stated), options);
    const auto estimate = [&](const std::map<std::string, int>& values, const std::string& set) {
      return estimate_text(filled(file.text, values), set);
    };
    REQUIRE(figures(estimate(stated, options)) == figures(estimate(edited, file.options)));
  }
}

TEST_CASE("FSDP's update moves with its weights", "[honesty]") {
  const auto offloads_optimizer = [](const std::string& set) {
    const Value files = Value::List{parse("{model_type: llama, num_hidden_layers: 2}"),
                                    parse("{distributed_type: FSDP, num_processes: 2, fsdp_config: "
                                          "{fsdp_offload_params: true}}")};
    return Evaluator({.set = parse("{" + set + "}").map(), .log_level = 0}, files)
        .estimate()
        .job["offload_optimizer"];
  };
  CHECK(offloads_optimizer("") == true);
  CHECK(offloads_optimizer("offload_params: false") == false);
}

TEST_CASE("run warns of whatever search rejects", "[honesty]") {
  const std::string runtime = GENERATE(from_range(kRuntimes));
  const Folder folder;
  const std::string fields =
      "layers: 4, experts: 4, devices: 8, global_batch: 8, device: H100, runtime: " + runtime;
  const Value found =
      parse(run_memest({"search", folder.write("job.yaml", to_text(toy_job(fields))), "--top", "0",
                        "--vary", "tp,pp,cp,ep,sequence_parallel", "--json"})
                .out);
  std::set<std::string> planned;
  const auto text_of = [](const Value& set) {
    std::string text;
    for (const char* name : {"tp", "pp", "cp", "ep", "sequence_parallel"})
      text += fmt::format(", {}: {}", name, to_text(set[name]));
    return text;
  };
  for (const Value& plan : found["results"].list()) planned.insert(text_of(plan["set"]));
  REQUIRE(!planned.empty());
  for (int bits = 0; bits < 32; ++bits) {
    const Value set = Value::Map{{"tp", 1 + (bits & 1)},
                                 {"pp", 1 + (bits >> 1 & 1)},
                                 {"cp", 1 + (bits >> 2 & 1)},
                                 {"ep", 1 + (bits >> 3 & 1)},
                                 {"sequence_parallel", (bits & 17) == 17}};
    CAPTURE(fields, set);
    bool runs = false;
    try {
      runs = !to_table(estimate_toy(fields + text_of(set))).starts_with("Cannot run");
    } catch (const InputError&) {
      runs = false;
    }
    CHECK(runs == planned.contains(text_of(set)));
  }
}

TEST_CASE("what is left out bounds the answer, and the first line says so", "[honesty]") {
  const std::string saves = "'a (saves memory)'";
  const std::string adds = "'b (adds memory)'";
  const auto leaving = [](const std::string& notes) {
    return fmt::format("device: H100, unmodelled: [{}]", notes);
  };
  CHECK(bound(leaving("")).is_null());
  CHECK(bound(leaving(saves)) == "upper");
  CHECK(bound(leaving(adds)) == "lower");
  CHECK(bound(leaving(saves + ", " + adds)) == "unknown");
  CHECK(bound(leaving("c")) == "unknown");
  CHECK_THAT(first_line(leaving(saves)), Catch::StartsWith("Fits: each device needs at most"));
  CHECK_THAT(first_line(leaving(adds)),
             Catch::StartsWith("Fits, but for what is left out: each device needs at least"));
  CHECK_THAT(first_line("device: H100, learned_positions: 64"),
             Catch::StartsWith("Cannot run: the table of learned positions"));
}

TEST_CASE("the accuracy line claims no comparison for what was not measured", "[honesty]") {
  const auto claims = Contains("compared with");
  CHECK_THAT(estimate_toy().validation, claims);
  CHECK_THAT(estimate_toy("offload_optimizer: true").validation, !claims && Contains("offload"));
  CHECK_THAT(estimate_toy("device: mi300x, cp: 2").validation,
             !claims && Contains("device, kind of context parallelism"));
  CHECK_THAT(estimate_toy("formulas: {norm.params: 1}").validation, !claims);
}

TEST_CASE("the accuracy line leaves the figures to the manual", "[honesty]") {
  for (const std::string runtime : {"megatron", "transformers", "torchtitan", "mindspore"}) {
    CHECK_THAT(estimate_toy("runtime: " + runtime).validation,
               Contains("used in development") && Contains("docs/accuracy.md") && !Contains("%"));
  }
}

TEST_CASE("a label does not change a known model", "[honesty]") {
  const std::string config = "{model_type: llama, num_hidden_layers: 2}";
  CHECK(estimate_text(config, "name: DeepSeek").parameters == estimate_text(config).parameters);
  CHECK_THAT(
      join(estimate_text(to_text(toy_job()), "name: deepseek3, heads: 4, layers: 4, kv_heads: 4")
               .warnings),
      Contains("only a label"));
}

TEST_CASE("two whole models do not blend", "[honesty]") {
  const Folder folder;
  const std::string mixtral = folder.write("a.json", R"({"model_type": "mixtral"})");
  const std::string llama = folder.write("b.json", R"({"model_type": "llama", "hidden_size": 512,
      "num_hidden_layers": 4, "num_attention_heads": 8})");
  CHECK_THAT(run_memest({"run", mixtral, folder.write("d.json", R"({"model_type": "llama"})")}).err,
             Contains("describes another model than"));
  CHECK_THAT(run_memest({"run", mixtral, llama}).err, Contains("describes another model than"));
  CHECK(run_memest({"run", llama, llama}).status == 0);
  const std::string flags = folder.write(
      "c.args",
      "--num-layers 2 --hidden-size 64 --num-attention-heads 8 --seq-length 64 --vocab-size 512");
  CHECK_THAT(run_memest({"run", mixtral, flags}).err, Contains("describes another model than"));
  CHECK_THAT(run_memest({"run", flags, llama}).err, Contains("describes another model than"));
  CHECK_THAT(run_memest({"run", llama, flags, "--devices", "1"}).err,
             Contains("replaces the sizes of"));
}

TEST_CASE("words after -- override a config, or are listed", "[honesty]") {
  const Folder folder;
  const auto run = [&](const std::string& file, const Words& words) {
    Words arguments = {"run", file, "--devices", "4", "--json", "--"};
    arguments.insert(arguments.end(), words.begin(), words.end());
    return run_memest(arguments);
  };
  const std::string titan = folder.write(
      "job.toml",
      "[model]\nflavor = 'debugmodel'\n[compile]\nenable = true\n[training]\nseq_len = 64");
  const Value job = parse(run(titan, {"--training.seq-len", "128", "--compile.no-enable",
                                      "--parallelism.tensor_parallel_degree=2"})
                              .out)["job"];
  CHECK(job["seq"] == 128);
  CHECK(job["tp"] == 2);
  CHECK(job["loss"] == "unfused");
  CHECK_THAT(run(titan, {"128"}).err, Contains("'128' is no override"));
  CHECK_THAT(run(titan, {"--training.seq_len", "long"}).err, Contains("the words after --"));
  CHECK_THAT(to_text(parse(
                 run(folder.write("job.yaml", to_text(toy_job())), {"seq=9"}).out)["unmodelled"]),
             Contains("seq=9"));
}

TEST_CASE("a wildcard does not hide a slip", "[honesty]") {
  const std::string model =
      "model: {model_config: {type: LlamaConfig, num_layers: 2, hidden_size: 64, num_heads: 4, "
      "vocab_size: 512, seq_length: 64}}\n";
  CHECK(estimate_text(model + "runner_config: {epochs: 2}").warnings.empty());
  CHECK_THAT(join(estimate_text(model + "runner_config: {batchsize: 2}").warnings),
             Contains("did you mean 'batch_size'?"));
  CHECK_THAT(join(estimate_text(model + "recompute_confg: {recompute: true}").warnings),
             Contains("did you mean 'recompute_config'?"));
  CHECK_THAT(join(estimate_text(model + "context: {memory_offload: ON}").unmodelled),
             Contains("memory_offload"));
  CHECK_THAT(join(estimate_text("{model_type: llama, num_key_value_head: 8}").warnings),
             Contains("did you mean 'num_key_value_heads'?"));
}

TEST_CASE("Python and shell are not taken for YAML", "[honesty]") {
  const Folder folder;
  CHECK_THAT(run_memest({"run", folder.write("recipe.py", "def f():\n  return {1: 2}\n")}).err,
             Contains("this is Python"));
  CHECK_THAT(run_memest({"run", folder.write("go.sh", "A=1\necho a: b: c\n")}).err,
             !Contains("YAML") && !Contains("TOML"));
}

}  // namespace memest::test
