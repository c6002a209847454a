#include "readers/document/json.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

Finished run_with_plugins(const std::string& plugins) {
  const Folder folder;
  return run_memest({"--hooks-dir", plugins, "run", folder.write("job.json", to_json(toy_job()))});
}

void check_broken(const Finished& run, const std::string& file, const std::string& words) {
  CHECK(run.status == 3);
  CHECK(run.out.empty());
  CHECK_THAT(run.err, Contains(file) && Contains(words));
}

}  // namespace

TEST_CASE("a plugin that misbehaves ends with exit 3 and its name", "[broken_plugins]") {
  const auto [fault, words] = GENERATE(table<std::string, std::string>({
      {"crashes", "in attn.score: the plugin crashed"},
      {"crashes_in_thread", "in attn.score: the plugin crashed"},
      {"crashes_in_create", "in create"},
      {"crashes_at_entry", "in its loading"},
      {"aborts", "aborted"},
      {"exits", "ended the program"},
      {"hangs", "in attn.score: the plugin gave no answer"},
      {"too_new", "needs ABI version 1.99, and this memest has 1.1"},
      {"returns_null", "returned NULL"},
      {"misspells", "did you mean 'attn.score'?"},
      {"lacks_entry", "does not export memest_plugin_v1"},
      {"lacks_symbol", "memest_test_absent"},
  }));
  check_broken(run_with_plugins(build_path("tests/plugins/" + fault)), fault + ".so", words);
}

TEST_CASE("a damaged file is refused before it is loaded", "[broken_plugins]") {
  const std::string sound = read_text(build_path("lib/memest/plugins/template.so"));
  const auto patched = [&](std::size_t offset) {
    return std::string(sound).replace(offset, 1, "\x01");
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "not a shared library"},
      {"some notes\n", "not a shared library"},
      {sound.substr(0, 40), "truncated"},
      {sound.substr(0, sound.size() / 2), "truncated"},
      {patched(18), "another kind of machine"},
      {patched(4), "another kind of machine"},
  };
  for (const auto& [bytes, words] : cases) {
    const Folder folder;
    folder.write("damaged.so", bytes);
    check_broken(run_with_plugins(folder.path()), "damaged.so", words);
  }
}

TEST_CASE("hooks check passes sound plugins, and finds one that keeps state", "[broken_plugins]") {
  for (const char* sound : {"lib/memest/plugins/deepseek3.so", "tests/plugins/probe/probe.so"}) {
    CHECK(run_memest({"hooks", "check", build_path(sound)}).out.starts_with("ok"));
  }
  check_broken(
      run_memest({"hooks", "check", build_path("tests/plugins/counts_calls/counts_calls.so")}),
      "counts_calls.so", "attn.score gave another answer");
}

}  // namespace memest::test
