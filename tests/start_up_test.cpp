// Each shortcut of the start-up gives what the long way gives.

#include "readers/formats.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

bool has_same_places(const Value& one, const Value& other) {
  const auto same_entry = [](const auto& a, const auto& b) {
    return has_same_places(a.second, b.second);
  };
  return one.place() == other.place() &&
         std::ranges::equal(one.list(), other.list(), has_same_places) &&
         std::ranges::equal(one.map(), other.map(), same_entry);
}

}  // namespace

TEST_CASE("each packed config is its file, with the same places", "[start_up]") {
  int files = 0;
  for (const EmbeddedFile& file : embedded_files()) {
    const std::string path = "configs/" + std::string(file.path);
    const std::string text = read_text(source_path(path));
    CAPTURE(path);
    ++files;
    if (!path.ends_with(".yaml")) {
      CHECK(file.text == text);
      continue;
    }
    Warnings ignored;
    const Value parsed = parse_yaml({path, text}, ignored);
    CHECK(load_config(file.path) == parsed);
    CHECK(has_same_places(load_config(file.path), parsed));
    Value::Map entries;
    for (const auto& [key, value] : config_entries(file.path)) {
      entries.emplace_back(key, value());
      CHECK(has_same_places(entries.back().second, parsed[key]));
    }
    CHECK(entries == parsed.map());
  }
  const auto is_file = [](const auto& entry) { return entry.is_regular_file(); };
  CHECK(files ==
        std::ranges::count_if(std::filesystem::recursive_directory_iterator(source_path("configs")),
                              is_file));
}

TEST_CASE("a format's marks are read without what follows them", "[start_up]") {
  const auto marks = [](const std::string& yaml) { return marks_of_format("acme", yaml); };
  CHECK(marks("marks: a") == "a");
  CHECK(marks("runtime: x\nmarks:\n- a\n# note\n- b\nsections: [never closed") == parse("[a, b]"));
  CHECK(marks("description: &m a\nmarks:\n  any: *m\n  beats: b\nruntime: x") ==
        parse("{any: a, beats: b}"));
  // Nothing here, so the whole format is built and checked.
  CHECK(marks("runtime: x").is_null());
  CHECK(marks("marks: {anny: a}").is_null());
  CHECK(marks("marks: [a,\nb]").is_null());
  CHECK(marks("description: 'one\nmarks: a\ntwo'").is_null());
}

TEST_CASE("a name matches a whole word of a list, or a wildcard", "[start_up]") {
  // A long list is searched in another way.
  const std::string padding = GENERATE(std::string(), std::string(200, 'z') + " ");
  const std::string list = padding + "log-level\nlog use-* *-dir *cache* a*b level " + padding;
  for (const char* name :
       {"log", "log-level", "level", "use-", "use-x", "x-dir", "a-cache-b", "a*b"})
    CHECK(matches_any(list, name));
  for (const char* name :
       {"", "lo", "og", "log-", "use", "x-use-x", "x-dirs", "axb", "log use-*x", " level"})
    CHECK_FALSE(matches_any(list, name));
  CHECK(matches_any(padding + "*", ""));
}

TEST_CASE("the benchmark's script is read without a warning", "[start_up]") {
  const Estimate estimate = Evaluator(source_path("examples/pretrain.sh")).estimate();
  // Llama 3 8B, as published.
  CHECK(estimate.parameters == 8030261248);
  CHECK(estimate.job["devices"].number() == 32);
  CHECK(estimate.warnings.empty());
  CHECK(estimate.unmodelled.empty());
}

}  // namespace memest::test
