#include "cli/commands.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

std::string succeed(const Words& words, const std::string& folder) {
  const Finished run = run_program(words, folder);
  CAPTURE(words, run.out, run.err);
  REQUIRE(run.status == 0);
  return run.out;
}

/// An install that was moved, to a path with a blank in it.
class MovedInstall : public Folder {
 public:
  MovedInstall() {
    succeed({MEMEST_CMAKE, "--install", build_path(""), "--prefix", path("first")}, path());
    std::filesystem::rename(path("first"), prefix());
  }
  std::string prefix(const std::string& relative = "") const {
    return path("my tools/" + relative);
  }

  Finished shell(const std::string& line, const std::string& folder) const {
    return run_program(
        {"bash", "-c", fmt::format("PATH={}:$PATH; {}", shell_word(prefix("bin")), line)}, folder);
  }

  /// Runs each line of `text` that calls memest, and returns how many there are.
  int run_commands(const std::string& text, const std::string& folder) const {
    int count = 0;
    std::string line;
    for (const std::string& piece : split(text, "\n")) {
      line += piece + "\n";
      if (piece.ends_with('\\')) continue;
      const std::string whole = std::exchange(line, "");
      std::string_view command = trim(whole);
      for (const std::string_view lead : {"$ ", "build/bin/"}) {
        if (command.starts_with(lead)) command.remove_prefix(lead.size());
      }
      if (!command.starts_with("memest ")) continue;
      const Finished run = shell(std::string(command), folder);
      CAPTURE(command, run.err);
      // That a job does not fit is an answer too.
      CHECK((run.status == 0 || run.status == 1));
      CHECK_FALSE(run.out.empty());
      ++count;
    }
    return count;
  }
};

std::string code_blocks(const std::string& markdown) {
  std::string code;
  bool is_fenced = false;
  for (const std::string& line : split(markdown, "\n")) {
    if (line.starts_with("```")) is_fenced = !is_fenced;
    if (is_fenced || line.starts_with("    ")) code += line + "\n";
  }
  return code;
}

std::string between(const std::string& text, const std::string& start, const std::string& end) {
  const std::size_t first = text.find(start);
  REQUIRE(first != std::string::npos);
  const std::size_t from = first + start.size();
  return text.substr(from, text.find(end, from) - from);
}

/// What bash offers for the last word of `line`.
Words completions(const std::string& line) {
  Words words = {"bash", "-c", R"(. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                    _memest "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}")",
                 build_path("memest.bash"), build_path("bin/memest")};
  for (const std::string& word : split(line)) words.push_back(word);
  if (line.ends_with(' ')) words.emplace_back();
  return split(succeed(words, "."), " \n");
}

}  // namespace

TEST_CASE("a vendor makes a plugin against an install that was moved", "[install]") {
  const Folder folder;
  const std::string work = folder.path();
  const std::string prefix = folder.path("moved");
  const std::string memest = prefix + "/bin/memest";
  succeed({MEMEST_CMAKE, "--install", build_path(""), "--prefix", folder.path("first")}, work);
  std::filesystem::rename(folder.path("first"), prefix);
  CHECK_THAT(succeed({memest, "hooks", "list", "--json"}, work),
             Contains(prefix + "/lib/memest/plugins/mixtral.so"));

  succeed({memest, "hooks", "new", "acme"}, work);
  succeed({MEMEST_CMAKE, "-S", "acme", "-B", "acme/build", "-DCMAKE_PREFIX_PATH=" + prefix}, work);
  succeed({MEMEST_CMAKE, "--build", "acme/build"}, work);
  succeed(
      {"cc", "-shared", "-fPIC", "-I", prefix + "/include", "acme/acme.c", "-o", "acme/acme.so"},
      work);
  const auto saved = [&](const std::string& plugins) {
    return parse(succeed({memest, "--hooks-dir", plugins, "run", "acme/job.yaml", "--json"},
                         work))["stages"]
        .list()[0]["saved_bytes"]
        .number();
  };
  for (const std::string plugins : {"acme/build", "acme"}) {
    CHECK_THAT(succeed({memest, "hooks", "check", plugins + "/acme.so"}, work),
               !Contains("warning"));
    CHECK(saved(plugins) - saved(".") == 16.0 * 4096 * 2048 * 2);
  }
  for (const std::string kind : {"chip", "framework"}) {
    // The README's commands, as they are written.
    succeed({memest, "hooks", "new", "my-" + kind, "--kind", kind}, work);
    int commands = 0;
    for (std::string line : split(read_text(folder.path("my-" + kind + "/README.md")), "\n")) {
      if (!line.starts_with("    ")) continue;
      if (const std::size_t at = line.find(" PREFIX/"); at != std::string::npos)
        line.replace(at + 1, 6, prefix);
      if (const std::size_t at = line.find("=PREFIX"); at != std::string::npos)
        line.replace(at + 1, 6, prefix);
      CHECK_THAT(
          succeed({"sh", "-c", fmt::format("PATH={}/bin:$PATH; exec 2>&1; {}", prefix, line)},
                  work),
          !Contains("warning"));
      ++commands;
    }
    CHECK(commands >= 5);
  }
  CHECK_THAT(run_program({memest, "hooks", "new", "acme"}, work).err, Contains("exists already"));
  CHECK(run_program({memest, "hooks", "new", "../up"}, work).status == 2);

  // A sanitized library loads only into a sanitized program.
  if (!std::string_view(MEMEST_SANITIZE).empty()) return;
  folder.write("user/CMakeLists.txt",
               "cmake_minimum_required(VERSION 3.22)\nproject(user CXX)\nfind_package(memest "
               "REQUIRED)\nadd_executable(user " +
                   source_path("examples/walkthrough.cpp") +
                   ")\ntarget_link_libraries(user memest::memest)\n");
  succeed({MEMEST_CMAKE, "-S", "user", "-B", "user/build", "-DCMAKE_PREFIX_PATH=" + prefix}, work);
  succeed({MEMEST_CMAKE, "--build", "user/build"}, work);
  CHECK_THAT(succeed({folder.path("user/build/user"), prefix + "/share/memest/test_cases"}, work),
             Contains("mixtral 1.0"));
}

TEST_CASE("the commands of --help and the README run from an install", "[install]") {
  const MovedInstall install;
  const std::string help = install.shell("memest --help", install.path()).out;
  const std::string examples = between(help, "Examples:\n", "\n\n");
  CHECK_THAT(examples, Contains(install.prefix("share/memest/examples/")));
  CHECK(install.run_commands(examples, install.path()) == std::ssize(split(examples, "\n")));

  const std::string readme = read_text(install.prefix("share/doc/memest/README.md"));
  CHECK(install.run_commands(code_blocks(readme), install.prefix("share/memest")) > 0);

  CHECK(read_text(install.prefix("share/man/man1/memest.1")) == read_text(build_path("memest.1")));
  CHECK_THAT(
      install
          .shell(". share/bash-completion/completions/memest; complete -p memest", install.prefix())
          .out,
      Contains("-F _memest"));

  std::filesystem::remove_all(install.prefix("share"));
  CHECK_THAT(install.shell("memest --help", install.path()).out,
             Contains("Examples:") && !Contains("examples/"));
}

TEST_CASE("the man page has every command and option", "[install]") {
  const std::string page = read_text(build_path("memest.1"));
  CHECK_THAT(page, !Contains("@"));
  CHECK_THAT(page, Contains(R"(\fB\-\-micro\-batch\fR \fIN\fR)"));
  const std::string letters = fold_name(page);
  for (const Command& command : all_commands())
    CHECK_THAT(letters, Contains(fold_name(command.help)));
  for (const Option& option : all_options()) CHECK_THAT(letters, Contains(fold_name(option.help)));
}

TEST_CASE("bash completes commands, and the options and values that each takes", "[install]") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"ho", "hooks"},
      {"--hooks-dir run ho", "hooks"},
      {"--json hooks ", "list check new"},
      {"hooks list ", ""},
      {"list ", "devices formats models"},
      {"min ", "devices"},
      {"max ", "seq micro_batch"},
      {"max seq job.yaml --mar", "--margin"},
      {"run job.yaml --devi", "--device --devices"},
      {"run job.yaml --fi", "--fit"},
      {"show job.yaml --fi", ""},
      {"hooks new acme --kind ", "model chip framework"},
      {"run --recompute s", "selective"},
      {"run --device RTX40", "RTX4090"},
      {"run --format deeps", "deepspeed"},
      {"run --set shardin", "sharding="},
      {"run --plot ", ""},
  };
  for (const auto& [line, offered] : cases) {
    CAPTURE(line);
    CHECK(completions(line) == split(offered));
  }
}

TEST_CASE("the manual names the Debian packages that ./dev installs for pip", "[install]") {
  const std::string script = read_text(source_path("dev"));
  const std::string page = read_text(source_path("docs/installing.md"));
  CHECK(
      split(between(page, "apt-get install ", "\npython3 "), " \\\n") ==
      split(between(script, "build_packages=(", ")") + " " + between(script, "pip_packages=(", ")"),
            " \n"));
}

}  // namespace memest::test
