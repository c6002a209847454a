// What a vendor can ship: the three plugins of docs/plugins.md, and the rest of ABI 1.1.

#include "support/support.hpp"

namespace memest::test {
namespace {

namespace fs = std::filesystem;

std::string built(const std::string& name) { return build_path("tests/plugins/" + name); }

/// Two mixers and a usual layer, of the toy model's sizes. A mixer's inner width is 128.
Estimate mixer_model(const std::string& set, const Words& more_folders = {}) {
  EvaluatorOptions options{.set = parse("{seq: 128, device: H100, " + set + "}").map(),
                           .hooks_dirs = more_folders,
                           .log_level = 0};
  options.hooks_dirs.push_back(built("mixer"));
  return Evaluator(options,
                   parse("{model_type: acme_mixer, blocks: MMA, state_size: 8, hidden_size: 64, "
                         "num_hidden_layers: 3, "
                         "num_attention_heads: 4, intermediate_size: 160, vocab_size: 1024}"))
      .estimate();
}

const LayerEstimate& nth_layer(const Estimate& estimate, int layer) {
  return estimate.stages[0].layer_log.at(1 + layer);
}

Estimate with_mode(const std::string& fields) {
  return estimate_toy("vendor_mode: " + fields, {.hooks_dirs = {built("vendor")}});
}

constexpr Bytes kMixerMatrices = Bytes{64} * 256 + Bytes{128} * 64;
constexpr Bytes kScanKeeps = Bytes{2} * 128 * 128 * 2 + Bytes{128} * 128 / 64 * 8 * 4;

}  // namespace

TEST_CASE("the mixer is a layer of its own", "[vendors]") {
  const Estimate estimate = mixer_model("runtime: megatron");
  CHECK(nth_layer(estimate, 1).kind == "mixer");
  CHECK(nth_layer(estimate, 2).kind == "dense");
  CHECK(nth_layer(estimate, 0).parameters == kMixerMatrices + 128 + 64);
  // The norm's input and statistics, and each matrix's input.
  CHECK(nth_layer(estimate, 0).saved_bytes ==
        Bytes{128} * (2 * 64 + 4 + 2 * 64 + 2 * 128) + kScanKeeps);
  CHECK(estimate.unmodelled.empty());
  CHECK(nth_layer(mixer_model("runtime: megatron, tp: 2"), 0).parameters ==
        (kMixerMatrices + 128) / 2 + 64);
  CHECK_THROWS_WITH(mixer_model("cp: 2"), Contains("no context parallelism"));
  CHECK(Evaluator({.hooks_dirs = {built("mixer")}}, estimate.job).estimate().peak_bytes ==
        estimate.peak_bytes);
}

TEST_CASE("the mixer takes LoRA and nf4", "[vendors]") {
  const Estimate estimate = mixer_model("lora_rank: 4, lora_targets: [in_proj], quantize: nf4");
  constexpr Bytes adapter = Bytes{4} * (64 + 256);
  CHECK(estimate.trainable_parameters == 2 * adapter);
  constexpr Bytes kCodeBooks = Bytes{16 + 256 + 1} * 4;  // for each matrix
  const double nf4 = 0.5 + (1 + 4.0 / 256) / 64;
  CHECK(nth_layer(estimate, 0).breakdown[0].second == static_cast<Bytes>(kMixerMatrices * nf4) +
                                                          2 * kCodeBooks + Bytes{2} * (128 + 64) +
                                                          4 * adapter);
  CHECK(estimate.unmodelled.empty());
}

TEST_CASE("the mixer's scan is recomputed and offloaded, and has its own time", "[vendors]") {
  const Estimate plain = mixer_model("runtime: megatron");
  for (const std::string setting : {"recompute: selective", "offload_ops: [core_attn]"}) {
    const Estimate lighter = mixer_model("runtime: megatron, " + setting);
    CHECK(nth_layer(plain, 0).saved_bytes - nth_layer(lighter, 0).saved_bytes == kScanKeeps);
  }
  const double per_token = 2.0 * kMixerMatrices + 6 * 128 * 8;
  CHECK(nth_layer(plain, 0).flops == 128 * per_token);
  CHECK(nth_layer(mixer_model("seq: 131072"), 0).flops == 131072 * per_token);
}

TEST_CASE("per-operator recompute keeps the mixer's matmul outputs", "[vendors]") {
  const Estimate estimate =
      mixer_model("runtime: megatron, recompute: selective, recompute_ops: [all_but_matmuls]");
  // The layer's input, and the outputs of the two projections.
  CHECK(nth_layer(estimate, 0).saved_bytes == Bytes{128} * (64 + 256 + 64) * 2);
}

TEST_CASE("a slip in a data file is an error even where its rule gives nothing", "[vendors]") {
  const Folder folder;
  const auto run = [&](const std::string& format) {
    folder.write("acme.yaml", "marks: [acme]\nmemest_format: 1\n" + format);
    return run_memest({"--hooks-dir", folder.path(), "run",
                       folder.write("model.yaml", to_text(toy_job())),
                       folder.write("train.yaml", "acme: 1")});
  };
  CHECK(run("read: {recompute: {if: ckpt, then: full}}").status == 0);
  CHECK_THAT(run("read: {recompte: {if: ckpt, then: full}}").err,
             Contains("acme.yaml:3") && Contains("did you mean 'recompute'"));
  CHECK_THAT(run("runtime: nope").err, Contains("acme.yaml:3") && Contains("'nope'"));
}

TEST_CASE("a chip's device, kernel and slack apply to every model, and compose", "[vendors]") {
  const Folder chip;
  fs::copy(built("x1/x1.so"), chip.path());
  fs::copy(built("page/acme-x1.yaml"), chip.path());
  chip.write("notes.yaml", "not: [valid");
  const Estimate elsewhere = mixer_model("runtime: megatron", {chip.path()});
  const Estimate on_chip = mixer_model("runtime: megatron, device: ACME_X1", {chip.path()});
  REQUIRE(elsewhere.hooks.size() == 1);
  CHECK(elsewhere.hooks[0].id == "mixer");
  CHECK(on_chip.capacity == Bytes{96} << 30);
  CHECK(on_chip.stages[0].reserved_bytes ==
        std::ceil(1.02 * static_cast<double>(on_chip.peak_bytes)));
  CHECK(nth_layer(on_chip, 0).saved_bytes == nth_layer(elsewhere, 0).saved_bytes);
  CHECK(nth_layer(elsewhere, 2).saved_bytes - nth_layer(on_chip, 2).saved_bytes ==
        Bytes{128} * 3 * 160 * 2);
  CHECK_THAT(join(mixer_model("device: acme-x1, lora_rank: 4", {chip.path()}).assumptions),
             Contains("takes no adapters"));

  const Estimate with_images = estimate_toy(
      "device: acme-x1, seq: 64, image_tokens: 4, modules: {vision: {role: encoder, layers: 1, "
      "hidden: 32, "
      "heads: 2, ffn: 64}}",
      {.hooks_dirs = {chip.path()}, .no_hooks = true});
  CHECK(with_images.hooks.size() == 2);
  CHECK_THAT(run_memest({"--hooks-dir", chip.path(), "list", "devices"}).out,
             Contains("acme-x1") && Contains("96.0 GiB") && Contains("H100"));
  CHECK_THROWS_WITH(estimate_toy("device: '" + chip.path("acme-x1.yaml") + "'"),
                    Contains("no plugin has the id 'x1'"));
}

TEST_CASE("a framework brings its format, runtime and optimizer", "[vendors]") {
  const auto loom = [](const std::string& set) {
    return Evaluator(EvaluatorOptions{.files = {built("page/train.yaml")},
                                      .set = parse("{device: H100, " + set + "}").map(),
                                      .hooks_dirs = {built("loom")},
                                      .log_level = 0})
        .estimate();
  };
  const Estimate estimate = loom("");
  CHECK(estimate.job["runtime"] == "loom");
  CHECK(estimate.job["devices"] == 8);
  CHECK(estimate.warnings.empty());
  CHECK(estimate.host_bytes == 1 << 25);
  CHECK_THAT(estimate.validation, Contains("not stated"));
  // Over tp 2 a layer's four matrices have 384, 256, 1024 and 256 rows. ZeRO 1 shares out the
  // signs.
  CHECK(tensor(estimate.stages[0], "scale of each row") == Bytes{4} * (384 + 256 + 1024 + 256) * 4);
  CHECK(tensor(estimate.stages[0], "signs of the momentum") == estimate.stages[0].parameters / 4);
  CHECK(tensor(estimate.stages[0], "Adam moments") == 0);
  CHECK_THAT(join(loom("tp: 4").warnings), Contains("two devices at most"));
  CHECK_THAT(join(loom("cp: 2").warnings), Contains("no context parallelism"));

  const Value found =
      parse(run_memest({"--hooks-dir", built("loom"), "search", built("page/train.yaml"),
                        "--device", "H100", "--top", "0", "--json"})
                .out);
  REQUIRE(!found["results"].list().empty());
  for (const Value& plan : found["results"].list()) {
    CHECK(plan["set"]["tp"].number() <= 2);
    CHECK(plan["set"]["cp"] == 1);
  }
  CHECK(to_number(parse(found["paste"]["text"].text())["batch"]["total"]) == 16);
  CHECK_THAT(run_memest({"--hooks-dir", built("loom"), "list", "formats"}).out,
             Contains("Loom's training YAML"));

  const Folder folder;
  const Finished bad = run_memest({"--hooks-dir", built("loom"), "run",
                                   folder.write("bad.yaml", "loom_version: 1\nmesh: 4x0")});
  CHECK(bad.status == 2);
  CHECK_THAT(bad.err, Contains("bad.yaml") && Contains("tp must be at least 1"));
}

TEST_CASE("runtimes and optimizers can be data files, whose mistakes name their line",
          "[vendors]") {
  const Folder folder;
  const EvaluatorOptions options{.hooks_dirs = {folder.path()}};
  folder.write("lion.yaml", "memest_optimizer: 1\nstate: {momentum: {bytes: 2}}\n");
  folder.write(
      "lean.yaml",
      "memest_runtime: 1\nbase: megatron\ndefaults: {optimizer: lion}\nslots: {attn.proj: 3}\n");
  const Estimate estimate = estimate_toy("runtime: lean", options);
  CHECK(tensor(estimate.stages[0], "momentum") == 2 * estimate.parameters);
  CHECK(estimate_toy().stages[0].saved_bytes - estimate.stages[0].saved_bytes ==
        Bytes{2} * (128 * 64 * 2 - 3));
  const auto [text, words] = GENERATE(table<const char*, const char*>(
      {{"memest_runtime: 1\nbase: megatrom", "lean.yaml:2"},
       {"memest_runtime: 1\nbase: lean", "lean.yaml:2"},
       {"memest_runtime: 1\nbase: megatron\ndegrees: [dp]", "lean.yaml:3"},
       {"memest_runtime: 1\nbase: megatron\ndefaults: {sharding: zero9}", "lean.yaml:3"},
       {"memest_runtime: 1\nbase: megatron\nslots: {attn.prj: 3}", "lean.yaml:3"},
       {"memest_runtime: 1\nbase: megatron\npool_slak: 0.1", "did you mean 'pool_slack'?"},
       {"memest_runtime: 2", "upgrade memest"}}));
  folder.write("lean.yaml", text);
  CHECK_THROWS_WITH(estimate_toy("runtime: lean", options), Contains(words));
}

TEST_CASE("a 1.0 plugin keeps the names that memest has since taken", "[vendors]") {
  const EvaluatorOptions options{.hooks_dirs = {built("early")}};
  const Estimate estimate = estimate_toy("name: early, layer_pattern: 1000, kind: 5", options);
  CHECK(tensor(estimate.stages[0], "early tensor") == 1005);
  CHECK(estimate.parameters == estimate_toy().parameters);
  CHECK(estimate.job["layer_pattern"] == 1000);
  CHECK(Evaluator(options, estimate.job).estimate().peak_bytes == estimate.peak_bytes);
  // Where it does not apply, the name is memest's.
  CHECK(nth_layer(estimate_toy("layer_pattern: [mlp]", options), 0).parameters ==
        Bytes{3} * 64 * 160 + 64);
  CHECK_THROWS_WITH(estimate_toy("layer_pattern: {a: 1}", options), Contains("list of names"));
}

TEST_CASE("a chip's formula leaves a model's own kind of layer alone", "[vendors]") {
  const Estimate estimate =
      estimate_toy("name: early",
                   {.hooks_dirs = {built("early"), built("early_chip")}, .hooks = {"early_chip"}});
  CHECK(tensor(estimate.stages[0], "early tensor") == 101);
  CHECK(tensor(estimate.stages[0], "chip's tensor") == 7);
}

TEST_CASE("two defaults for one field are an error", "[vendors]") {
  const Words folders = {built("early"), built("early_rival")};
  CHECK(estimate_toy("name: early", {.hooks_dirs = folders}).job["chunk_len"] == 64);
  CHECK_THROWS_AS(estimate_toy("name: early", {.hooks_dirs = folders, .hooks = {"early_rival"}}),
                  PluginError);
}

TEST_CASE("only a plugin that lists a model vouches for it, and a saved job keeps what it read",
          "[vendors]") {
  const auto config = [](const std::string& type) {
    return parse("{model_type: " + type +
                 ", early: {every: 3}, hidden_size: 64, num_hidden_layers: 4, "
                 "num_attention_heads: 4, intermediate_size: 160, vocab_size: 100}");
  };
  CHECK_THROWS_WITH(Evaluator({.hooks = {"template"}}, config("acme9")).estimate(),
                    Contains("does not know the structure"));
  const EvaluatorOptions options{.hooks_dirs = {built("early")}};
  const Estimate again =
      Evaluator(options, Evaluator(options, config("early")).estimate().job).estimate();
  CHECK(nth_layer(again, 2).kind == "dense");
  CHECK(nth_layer(again, 3).kind == "mlp");
}

TEST_CASE("a plugin adds notes, host bytes, matrices and FLOPs", "[vendors]") {
  const Estimate noted = with_mode("notes");
  CHECK(noted.warnings == Words{"a warning"});
  CHECK(noted.unmodelled == Words{"a gap"});
  CHECK(contains(noted.assumptions, "an assumption"));
  CHECK(noted.job["vendor_mode"] == "notes");

  constexpr Bytes layer = Bytes{64} * 192 + Bytes{3} * 64 * 160 + 128;
  CHECK(with_mode("host").host_bytes == 2 * 4 * layer);
  const std::string lora = ", lora_rank: 2, lora_targets: [all_linear]";
  CHECK(with_mode("gate" + lora).trainable_parameters -
            with_mode("none" + lora).trainable_parameters ==
        Bytes{2} * 2 * (64 + 8));
  CHECK(nth_layer(with_mode("flops"), 0).flops == 2.0 * 128 * (layer - 128) + 1000);
  CHECK_THROWS_WITH(with_mode("shapeless"),
                    Contains("vendor.so: attn.params") && Contains("'gate'"));
}

TEST_CASE("what a plugin's formulas leave out of reach is listed", "[vendors]") {
  const auto left_out = [](const std::string& fields) {
    return join(
        estimate_toy("name: acme-hybrid, " + fields, {.hooks_dirs = {built("hybrid")}}).unmodelled);
  };
  CHECK(left_out("seq: 128").empty());
  CHECK_THAT(left_out("recompute: selective"),
             Contains("selective recompute") && Contains("attn.score@linear"));
  CHECK_THAT(left_out("offload_ops: [core_attn]"), Contains("offload_ops"));
  CHECK_THAT(left_out("optimizer: adafactor"), Contains("adafactor") && Contains("decay gate"));
  CHECK_THAT(join(estimate_toy("router_jitter: 0.1").unmodelled),
             Contains("only the plugin mixtral"));
}

TEST_CASE("a plugin's schedule is run across its stages", "[vendors]") {
  const std::string job = ", pp: 2, m: 8, device: H100, schedule: ";
  // One at a time, eight micro-batches take 16 stage passes, where 1F1B takes 9.
  const Estimate serial = with_mode("none" + job + "serial");
  CHECK(*serial.step_seconds / *with_mode("none" + job + "1f1b").step_seconds ==
        Approx(16.0 / 9).epsilon(0.03));
  CHECK_THROWS_WITH(with_mode("stuck" + job + "serial"),
                    Contains("vendor.so") && Contains("deadlocks"));
}

TEST_CASE("a search goes on where a plugin rejects the input's own strategy", "[vendors]") {
  const Folder folder;
  const std::string job = folder.write(
      "job.yaml", to_text(toy_job("vendor_mode: no_tp, tp: 2, device: H100, global_batch: 2")));
  CHECK(run_memest({"--hooks-dir", built("vendor"), "run", job}).status == 2);
  const Finished found =
      run_memest({"--hooks-dir", built("vendor"), "search", job, "--vary", "tp", "--json"});
  REQUIRE(found.status == 0);
  CHECK(parse(found.out)["results"].list().at(0)["set"]["tp"] == 1);
  CHECK_THAT(run_memest({"--hooks-dir", built("early"), "fields"}).out,
             Contains("| `chunk_len` | early | `64` |"));
}

TEST_CASE("hooks check prices a vendor's jobs against their expected figures", "[vendors]") {
  const Folder folder;
  const std::string job = folder.write("job.yaml", to_text(toy_job("layer_pattern: [mixer]")));
  const Bytes parameters = 2 * (kMixerMatrices + 128 + 64) + Bytes{2} * 1024 * 64 + 64;
  const auto check = [&](Bytes expected) {
    folder.write("job.expected.yaml",
                 fmt::format("parameters: {}\npeak_bytes: [1MB, 1GB]", expected));
    return run_memest({"hooks", "check", built("mixer/mixer.so"), job});
  };
  CHECK_THAT(check(parameters).out, Contains("2 expected"));
  CHECK(check(parameters + 1).status == 3);
  const std::string failing =
      folder.write("failing.yaml", to_text(toy_job("name: probe-model, probe_mode: 6")));
  CHECK(run_memest({"hooks", "check", built("probe/probe.so"), failing}).status == 3);
}

}  // namespace memest::test
