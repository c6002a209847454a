#include "support/support.hpp"

namespace memest::test {
namespace {

std::string mixtral_case() { return source_path("test_cases/mixtral/default.yaml"); }

}  // namespace

TEST_CASE("every table fits 100 columns", "[cli]") {
  const std::string deepseek = source_path("test_cases/deepseek3/default.yaml");
  const std::string long_name = "name=" + std::string(150, 'x');
  for (const Words& arguments :
       {Words{"run", deepseek, "--verbose", "--set", "selective_recompute=1", "--set",
              "full_recompute=2", "--seq", "131072"},
        Words{"run", mixtral_case(), "--set", long_name}, Words{"show", deepseek},
        Words{"hooks", "list", deepseek}, Words{"--help"}}) {
    const Finished run = run_memest(arguments);
    CHECK(run.status == 0);
    for (const std::string& line : split(run.out, "\n")) {
      // An example holds a path of any length, and must stay whole to be pasted.
      if (line.starts_with("  memest ")) continue;
      CAPTURE(line);
      REQUIRE(line.size() <= 100);
    }
  }
}

TEST_CASE("run leads with the verdict, and --fit sets the exit code", "[cli]") {
  CHECK(run_memest({"run", mixtral_case(), "--fit"}).out.starts_with("Fits"));
  CHECK(run_memest({"run", mixtral_case(), "--fit"}).status == 0);
  CHECK(run_memest({"run", mixtral_case(), "--fit", "--margin", "70GB"}).status == 1);
  CHECK(run_memest({"run", mixtral_case(), "--fit", "--margin", "70GB", "--tolerance", "70GB"})
            .status == 0);
  CHECK(run_memest({"run", mixtral_case(), "--fit", "--margin", "70GB"})
            .out.starts_with("Does not fit"));
  const Finished over = run_memest({"run", mixtral_case(), "--set", "capacity=10GB"});
  CHECK(over.status == 0);
  CHECK(over.out.starts_with("Does not fit"));
}

TEST_CASE("every command speaks JSON", "[cli]") {
  for (Words arguments :
       {Words{"run", mixtral_case()}, Words{"show", mixtral_case()},
        Words{"layers", mixtral_case()}, Words{"hooks", "list"}, Words{"fields"}}) {
    arguments.emplace_back("--json");
    CHECK(parse(run_memest(arguments).out)["schema"] == 1);
  }
}

TEST_CASE("show gives each field's origin", "[cli]") {
  const Value fields =
      parse(run_memest({"show", mixtral_case(), "--seq", "512", "--json"}).out)["fields"];
  CHECK(fields["layers"]["origin"] == mixtral_case() + ":6");
  CHECK(fields["seq"]["origin"] == "--set seq");
  CHECK(fields["dp"]["origin"] == "derived");
  CHECK(fields["attention"]["origin"] == "default");
  CHECK(fields["normalize_top_k"]["origin"] == "hook mixtral");
}

TEST_CASE("--trace writes what a formula read and emitted to standard error", "[cli]") {
  const Finished run = run_memest({"run", mixtral_case(), "--json", "--trace", "attn.proj"});
  CHECK(parse(run.out).is_map());
  CHECK_THAT(run.err, Contains("head_dim=128") && Contains("33554432  attention output (saved)"));
}

TEST_CASE("bad usage exits 2, and prints only to standard error", "[cli]") {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{}, "no command"},
      {{"rnu"}, "did you mean 'run'?"},
      {{"run"}, "FILE"},
      {{"run", "missing.yaml"}, "missing.yaml: cannot read"},
      {{"run", mixtral_case(), "--devises", "8"}, "did you mean '--devices'?"},
      {{"run", mixtral_case(), "--set", "tp"}, "NAME=VALUE"},
      {{"run", mixtral_case(), "--seq", "-1"}, "at least 1"},
      {{"run", mixtral_case(), "--stage", "9"}, "no stage 9"},
      {{"run", mixtral_case(), "--format", "yml"}, "Choose from"},
      {{"show", mixtral_case(), "--fit"}, "does not apply"},
      {{"--hooks-dir", "nowhere", "run", mixtral_case()}, "nowhere"},
  };
  for (const auto& [arguments, words] : cases) {
    const Finished run = run_memest(arguments);
    CHECK(run.status == 2);
    CHECK(run.out.empty());
    CHECK_THAT(run.err, Contains(words));
  }
}

TEST_CASE("users' text cannot drive the terminal", "[cli]") {
  const Finished run = run_memest({"run", mixtral_case(), "--set", R"(name="a\e[2Jb")"});
  CHECK_THAT(run.out, Contains("a\\x1b[2Jb") && !Contains("\x1b"));
}

TEST_CASE("docs/fields.md is what `memest fields` prints", "[cli]") {
  CHECK(read_text(source_path("docs/fields.md")) == run_memest({"fields"}).out);
}

}  // namespace memest::test
