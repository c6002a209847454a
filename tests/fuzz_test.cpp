#include "fuzz/targets.hpp"
#include "support/support.hpp"

namespace memest::test {

TEST_CASE("the fuzzers' seeds and findings end in a result or a refusal", "[fuzz]") {
  const std::map<std::string, fuzz::Target> targets = {
      {"document", fuzz::document}, {"expression", fuzz::expression},
      {"numbers", fuzz::numbers},   {"repeats", fuzz::repeats},
      {"shell", fuzz::shell},       {"training_log", fuzz::training_log}};
  for (const auto& [name, target] : targets) {
    const std::string corpus = source_path("tests/fuzz/corpus/" + name);
    for (const auto& file : std::filesystem::directory_iterator(corpus)) {
      INFO(file.path());
      CHECK_NOTHROW(fuzz::run(target, read_text(file.path().string())));
    }
  }
}

}  // namespace memest::test
