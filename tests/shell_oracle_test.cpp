// Runs random scripts under real bash, and requires the reader to agree or to say that it cannot.

#include "readers/shell/launch.hpp"
#include "support/script_grammar.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

/// --next parts the arguments into groups, so that one unknown word excuses only its own group.
constexpr std::string_view kScriptForm = R"sh(A=«plain» B=«plain» C='c d' N=«digit» M=2 E= P=«text»
L=(a 'b c' d) K=(); declare -A T=([one]=1); set -- one 't w' 3
put() { local -n out=$1; out=$2; }
f() { «body»; }
«statement»
«statement»
«statement»
«statement»
«statement»
trainer --next "$A" --next "$B" --next $C --next "$N" --next "$M" --next "${L[@]}" \
  --next "${K[@]}" --next "$@" --next «words» --next «word» --next "«expansion»"
)sh";
constexpr std::string_view kPartForm = "«simple»\n«test» && return\n«simple»\n";

/// Functions stand in for the two programs, since they start faster.
constexpr std::string_view kDriver = R"sh(
trainer() { printf '%s\0' "$@" > arguments; }
opaque() { echo "$1"; [ "$1" != 0 ]; }
export -f trainer opaque
export FUNCNEST=8
for folder in */; do (cd "$folder" && bash ./run.sh > /dev/null 2> errors < /dev/null); done
)sh";

std::vector<Words> groups_from_bash(const std::string& bytes) {
  std::vector<Words> groups;
  for (std::size_t at = 0; at < bytes.size(); at = bytes.find('\0', at) + 1) {
    const std::string word = bytes.substr(at, bytes.find('\0', at) - at);
    word == "--next" ? void(groups.emplace_back()) : groups.back().push_back(word);
  }
  return groups;
}

/// Nothing for a group with an unknown word.
std::vector<std::optional<Words>> groups_from_reader(const Launch& launch) {
  std::vector<std::optional<Words>> groups;
  for (const ScriptWord& word : launch.arguments) {
    if (word.text == "--next") {
      groups.emplace_back(Words{});
    } else if (!word.unknown.empty()) {
      groups.back().reset();
    } else if (groups.back()) {
      groups.back()->push_back(word.text);
    }
  }
  return groups;
}

/// How many groups of the script in `folder` the reader knows, and how many there are.
std::pair<int, int> compare_with_bash(const std::string& folder) {
  const std::string errors = read_text(folder + "/errors");
  // At such an error bash drops the rest of the line, and the script is simply broken.
  const bool is_broken = errors.find("syntax error") != std::string::npos ||
                         errors.find("bad array subscript") != std::string::npos;
  if (is_broken || !std::filesystem::exists(folder + "/arguments")) return {0, 0};
  const std::vector<Words> expected = groups_from_bash(read_text(folder + "/arguments"));
  INFO(read_text(folder + "/run.sh") << "part.sh:\n" << read_text(folder + "/part.sh") << errors);
  const auto groups =
      groups_from_reader(read_launch(read_source(folder + "/run.sh"), {},
                                     {[](std::string_view word) { return word == "--next"; }}));
  REQUIRE(groups.size() == expected.size());
  int known = 0;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (!groups[group]) continue;
    CAPTURE(group);
    CHECK(*groups[group] == expected[group]);
    ++known;
  }
  return {known, static_cast<int>(groups.size())};
}

}  // namespace

// With --rng-seed N, it tries other scripts.
TEST_CASE("random scripts give bash's arguments, or unknown ones", "[shell_oracle]") {
  constexpr int kScripts = 200;
  const Folder folder;
  for (int index = 0; index < kScripts; ++index) {
    const std::string name = std::to_string(index);
    ScriptGrammar grammar(Catch::rngSeed() * kScripts + index);
    std::filesystem::create_directory(folder.path(name));
    folder.write(name + "/run.sh", grammar.write(kScriptForm));
    folder.write(name + "/part.sh", grammar.write(kPartForm));
    folder.write(name + "/lines.txt", "first\nsecond\nthird\n");
  }
  run_program({"env", "-i", "PATH=/usr/bin:/bin", "bash", "-c", std::string(kDriver)},
              folder.path());
  int known = 0;
  int all = 0;
  for (int index = 0; index < kScripts; ++index) {
    CAPTURE(index);
    const auto counts = compare_with_bash(folder.path(std::to_string(index)));
    known += counts.first;
    all += counts.second;
  }
  CHECK(all > 10 * kScripts);
  CHECK(known > 0.8 * all);
}

}  // namespace memest::test
