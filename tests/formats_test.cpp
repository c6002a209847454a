#include "readers/formats.hpp"

#include "readers/family.hpp"
#include "readers/rules/rules.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

Value data_file(const std::string& name, const std::string& text) {
  Warnings ignored;
  return parse_yaml({name + ".yaml", text}, ignored);
}

/// The built-ins, and what a test adds to them.
struct Vendor {
  std::shared_ptr<Registry> registry = builtin_registry();

  Vendor& format(const std::string& name, const std::string& text, Reader logic = {}) {
    add_format(
        *registry, name, name + ".yaml", [=] { return data_file(name, text); }, std::move(logic));
    return *this;
  }
  Vendor& family(const std::string& name, const std::string& text) {
    add_family(*registry, name, name + ".yaml", [=] { return data_file(name, text); });
    return *this;
  }
  Spec read(const Words& files, const std::string& format = "") const {
    Spec spec(registry);
    for (const std::string& text : files) memest::read_text({"in.yaml", text}, {format}, spec);
    return spec;
  }
};

/// The YAML block of docs/data-files.md that starts with this text.
std::string documented(const std::string& start) {
  const std::string page = read_text(source_path("docs/data-files.md"));
  const std::size_t first = page.find(start, page.find("```yaml\n" + start));
  REQUIRE(first != std::string::npos);
  return page.substr(first, page.find("```", first) - first);
}

Vendor acme() { return Vendor().format("acme", documented("memest_format: 1")); }

std::string field_text(const Spec& spec, Field field) { return to_text(spec.job().value(field)); }

}  // namespace

TEST_CASE("a format is added from data alone", "[formats]") {
  const std::string file = documented("acme_version: 2");
  const Spec spec = acme().read({file});
  CHECK(spec.job().layers() == 4);
  CHECK(spec.job().ffn() == 4 * 256);
  CHECK(spec.job().seq() == 2048);
  CHECK(field_text(spec, Field::sharding) == "fsdp");
  CHECK(field_text(spec, Field::runtime) == "transformers");
  CHECK(spec.origin(Field::hidden) == "in.yaml:2 (net.width)");
  CHECK(spec.origin(Field::seq) == "the default of context");
  CHECK(spec.notes.warnings.empty());
  CHECK(acme().registry->formats.find("acme")->description == "Acme's training YAML");

  const Spec more = acme().read({file + "Save-Memory: yes\nema: 0.99\nswap: true\n"});
  CHECK(field_text(more, Field::recompute) == "full");
  CHECK(more.notes.unmodelled == Words{"ema = 0.99: the averaged copy of the weights"});
  CHECK_THAT(join(more.notes.warnings), Contains("in.yaml:7: memest does not know 'swap'"));
  CHECK_THAT(join(acme().read({"acme_version: 2\nnet: {dpth: 3}"}).notes.warnings),
             Contains("'dpth'"));
  CHECK_THROWS_WITH(acme().read({"acme_version: 2\nmesh: {mode: shrad}"}),
                    Contains("in.yaml:2 (mesh.mode)") && Contains("did you mean 'shard'?"));
  // A rule's result `full` is not a key that it reads.
  CHECK_THAT(join(acme().read({file + "full: true"}).notes.warnings), Contains("'full'"));
  CHECK_THROWS_WITH(acme().read({file + "save_memory: maybe"}), Contains("true or false"));
}

TEST_CASE("a format's default yields to an earlier file, and its stated key does not",
          "[formats]") {
  const std::string job = "memest: 1\nseq: 512\nffn: 100";
  CHECK(acme().read({job, "acme_version: 2\nnet: {width: 64}"}).job().ffn() == 100);
  CHECK(acme().read({job, "acme_version: 2"}).job().seq() == 512);
  CHECK(acme().read({job, "acme_version: 2\ncontext: 64"}).job().seq() == 64);
}

TEST_CASE("sections, notes and a base work as documented", "[formats]") {
  Vendor vendor = acme();
  vendor.format(
      "tuned", "base: acme\nmarks: tuning\n" + documented("sections:") + documented("unmodelled:"));
  const Spec spec =
      vendor.read({"tuning: LoRA\ncontext: 32\nlora: {alpha: 2}\nswa: true\nbackend: jit"});
  CHECK(spec.job().lora_rank() == 8);
  CHECK(spec.job().seq() == 32);
  CHECK(spec.notes.warnings.empty());
  CHECK(spec.notes.unmodelled ==
        Words{"swa = true: the averaged copy of the weights", "backend = jit: priced as eager"});
  CHECK(vendor.read({"tuning: full\nlora: {r: 4}"}).job().lora_rank() == 0);
  CHECK_THROWS_WITH(vendor.read({"tuning: full\nbf16: true\nfp16: true"}),
                    Contains("in.yaml:2 (bf16): bf16 and fp16 are both on"));
}

TEST_CASE("a format's logic runs after its table", "[formats]") {
  const Reader twice = [](const Input& input, Spec& spec) {
    spec.set(Field::layers, 2 * spec.job().layers(), input.path);
  };
  CHECK(Vendor()
            .format("pairs", "marks: pairs\nread: {layers: pairs}", twice)
            .read({"pairs: 3"})
            .job()
            .layers() == 6);
}

TEST_CASE("a rule can set a plugin's field", "[formats]") {
  const std::string rules = "fields: {gates: 2}\nread: {state: {key: d_state, default: 16}}\n";
  Vendor vendor;
  vendor.format("scan", rules + "marks: scan").family("scanner", rules + "base: llama");
  for (const std::string mark : {"scan: 1\n", "model_type: scanner\n"}) {
    const std::vector<Setting> silent = vendor.read({mark}).plugin_settings;
    REQUIRE(silent.size() == 2);
    CHECK(silent[0].name == "gates");
    CHECK(silent[0].level == level::format);
    CHECK(to_number(silent[1].value) == 16);
    CHECK(silent[1].level == level::format);
    const Setting stated = vendor.read({mark + "d_state: 64"}).plugin_settings.back();
    CHECK(stated.name == "state");
    CHECK(to_number(stated.value) == 64);
    CHECK(stated.level == level::first_file);
  }
}

TEST_CASE("a family is added from data alone", "[formats]") {
  const Spec spec = Vendor()
                        .family("acme_lm", documented("memest_family: 1"))
                        .read({"model_type: acme_lm\nhidden_size: 128"});
  CHECK(spec.job().ffn() == 3 * 128);
  CHECK(spec.job().sliding_window() == 1024);
  CHECK(field_text(spec, Field::qk_norm) == "head");
  CHECK(spec.unknown_structure.empty());
}

TEST_CASE("a file must match exactly one format", "[formats]") {
  const std::string both = "acme_version: 2\ntrain_batch_size: 8";
  CHECK_THROWS_WITH(acme().read({both}), Contains("more than one format: deepspeed, acme"));
  CHECK(acme().read({both}, "deepspeed").job().global_batch() == 8);
  const std::string winner =
      "marks: {any: acme_version, beats: deepspeed}\nread: {seq: train_batch_size}";
  CHECK(Vendor().format("acme", winner).read({both}).job().seq() == 8);
  for (const char* none : {"acme_version: 2\nserving: true", "net: {depth: 2}"}) {
    CHECK_THROWS_WITH(acme().read({none}), Contains("does not recognise") && Contains("acme") &&
                                               !Contains("mindformers-v2"));
  }
}

TEST_CASE("other tools' files are not taken for built-in formats", "[formats]") {
  const std::string file = GENERATE(
      "model: {model_config: {hidden_size: 64}}\nparallelism: {dp: 2}\ntokens: {sequence_length: "
      "8}",
      R"({"num_layers": 1, "train_micro_batch_size_per_gpu": 4, "zero_optimization": {}})",
      "train_batch_size: 256\nmax_prompt_length: 512",
      "model_type: llama\nadapter: qlora\nsequence_len: 8192",
      "model: org/model\nmodel_type: llama\ndataset: chat");
  CHECK_THROWS_WITH(Vendor().read({file}), Contains("does not recognise"));
}

TEST_CASE("a config.json may hold a trainer's keys", "[formats]") {
  CHECK(Vendor()
            .read({"model_type: llama\nhidden_size: 64\nbase_model: x\ntrain_batch_size: 8"})
            .job()
            .hidden() == 64);
}

TEST_CASE("a mistake in a data file is named with its line", "[formats]") {
  const auto [line, cause] = GENERATE(table<std::string, std::string>({
      {"raed: {}", "did you mean 'read'?"},
      {"base: nothing", "the base 'nothing' is unknown"},
      {"base: bad", "leads back to this file"},
      {"base: [llama]", "base must be text"},
      {"read: [layers]", "read must be a mapping"},
      {"read: {layers: {than: 2}}", "a mapping with `key`, `if` or `word`"},
      {"read: {layers: {if: a, than: 2}}", "did you mean 'then'?"},
      {"read: {layers: {if: a}}", "needs `then` or `else`"},
      {"read: {layers: {key: a, defualt: 2}}", "did you mean 'default'?"},
      {"read: {layers: {key: a, cases: [b]}}", "cases must be a mapping"},
      {"read: {layers: 2 * (a}", "expected ')'"},
      {"read: {layers: num-layers}", "with underscores"},
      {"read: {layers: field.hiden}", "did you mean 'hidden'?"},
      {"read: {layers: {key: a, default: 1.5}}", "whole number"},
      {"read: {sharding: {key: a, cases: {b: zero4}}}", "sharding cannot be 'zero4'"},
      {"fields: {norm: rsm}", "did you mean 'rms'?"},
      {"aliases: {a: b}", "a list of keys"},
      {"choices: {norm: rms}", "must be a mapping"},
      {"unmodelled: ema", "must be a mapping"},
      {"unmodelled: {ema: [a]}", "must be text"},
      {"unmodelled: {a +: b}", "expected a number"},
      {"unmodelled: [{note: b}]", "needs a `key`"},
      {"needs: {devcies: pass it}", "did you mean 'devices'?"},
  }));
  const std::string text = "description: wrong\n" + line;
  CAPTURE(line);
  CHECK_THROWS_WITH(Vendor().format("bad", text).read({"a: 1"}),
                    Contains("bad.yaml:2") && Contains(cause));
  CHECK_THROWS_WITH(Vendor().family("bad", text).read({"model_type: bad"}),
                    Contains("bad.yaml:2") && Contains(cause));
}

TEST_CASE("the mistakes that only one kind of data file can hold are named", "[formats]") {
  const auto format = [](const std::string& text) { Vendor().format("bad", text).read({"a: 1"}); };
  CHECK_THROWS_WITH(format("memest_format: 2"), Contains("bad.yaml:1") && Contains("version 1"));
  CHECK_THROWS_WITH(format("memest_family: 1"), Contains("unknown key 'memest_family'"));
  CHECK_THROWS_WITH(format("- a"), Contains("must be a mapping"));
  CHECK_THROWS_WITH(format("marks: {unless: a}"), Contains("bad.yaml:1: marks needs `any`"));
  CHECK_THROWS_WITH(format("marks: [[a]]"), Contains("a mark must be text"));
  CHECK_THROWS_WITH(format("harmless: [a]"), Contains("spaces between"));
  CHECK_THROWS_WITH(format("sections: {a: {when: b}}"), Contains("unknown key 'when'"));
  CHECK_THROWS_WITH(
      Vendor().family("bad", "parts: {text: {family: lama}}").read({"model_type: bad"}),
      Contains("bad.yaml:1") && Contains("did you mean 'llama'?"));
  CHECK_THROWS_WITH(
      Vendor().family("one", "base: two").family("two", "base: one").read({"model_type: one"}),
      Contains("two.yaml:1") && Contains("leads back"));
}

TEST_CASE("the built-in data files pass the checks of a vendor's", "[formats]") {
  const std::shared_ptr<Registry> registry = builtin_registry();
  for (const std::string& name : registry->families.names())
    CHECK_NOTHROW(check_family_file(load_config("families/" + name + ".yaml"), name));
  const Value marks = load_config("format_marks.yaml");
  CHECK(marks.map().size() == registry->formats.names().size());
  for (const auto& [name, own] : marks.map()) {
    const Format* format = registry->formats.find(name);
    REQUIRE(format != nullptr);
    CHECK_NOTHROW(check_format_file(merged(format->data, Value::Map{{"marks", own}}), name));
    CHECK_FALSE(format->description.empty());
    CHECK(format->runtime.empty() != format->is_readable);
  }
}

}  // namespace memest::test
