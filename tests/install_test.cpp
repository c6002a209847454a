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

  const std::string complete =
      ". moved/share/bash-completion/completions/memest; COMP_CWORD=2; _memest " + memest +
      " --devi run; echo ${COMPREPLY[*]}";
  CHECK(succeed({"bash", "-c", complete}, work) == "--device --devices\n");

  // A sanitized library loads only into a sanitized program.
  if (!std::string_view(MEMEST_SANITIZE).empty()) return;
  folder.write("user/CMakeLists.txt",
               "cmake_minimum_required(VERSION 3.22)\nproject(user CXX)\nfind_package(memest "
               "REQUIRED)\nadd_executable(user " +
                   source_path("examples/walkthrough.cpp") +
                   ")\ntarget_link_libraries(user memest::memest)\n");
  succeed({MEMEST_CMAKE, "-S", "user", "-B", "user/build", "-DCMAKE_PREFIX_PATH=" + prefix}, work);
  succeed({MEMEST_CMAKE, "--build", "user/build"}, work);
  CHECK_THAT(
      succeed({folder.path("user/build/user"), prefix + "/share/doc/memest/test_cases"}, work),
      Contains("mixtral 1.0"));
}

TEST_CASE("the man page names every command", "[install]") {
  const std::string help = run_command_line({"--help"}, false).output;
  const std::size_t first = help.find("Commands:\n");
  const Words words = split(read_text(source_path("packaging/memest.1")), " \n\"");
  for (const std::string& line :
       split(help.substr(first, help.find("\n\n", first) - first), "\n")) {
    if (line.starts_with("  ") && line[2] != ' ') CHECK(contains(words, split(line).front()));
  }
}

}  // namespace memest::test
