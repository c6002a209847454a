// Where the program writes, what it reads from standard input, and what it shows on a terminal.

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "report/files.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr std::string_view kOutputsJob =
    "{memest: 1, layers: 2, hidden: 64, heads: 4, ffn: 160, vocab: 1024, seq: 128, device: cpu, "
    "capacity: 1GB}\n";

/// A folder with job.yaml, in which `memest` is a command of the shell.
struct Workplace : Folder {
  Workplace() { write("job.yaml", std::string(kOutputsJob)); }

  std::string script(const std::string& command) const {
    return fmt::format("PATH='{}':$PATH; cd '{}'; {}", build_path("bin"), path(), command);
  }
  Finished shell(const std::string& command) const {
    return run_program({"bash", "-c", script(command)});
  }
  std::string read(const std::string& name) const { return read_text(path(name)); }
  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(path()), {});
  }
};

/// A shell command whose output and errors go to a terminal.
class OnTerminal {
 public:
  explicit OnTerminal(std::string script) : terminal_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
    REQUIRE(unlockpt(terminal_) == 0);
    const int screen = open(ptsname(terminal_), O_WRONLY | O_NOCTTY | O_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, screen, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, screen, STDERR_FILENO);
    std::string shell = "bash";
    std::string option = "-c";
    const std::array<char*, 4> argv = {shell.data(), option.data(), script.data(), nullptr};
    REQUIRE(posix_spawnp(&child_, argv[0], &actions, nullptr, argv.data(), environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    close(screen);
  }
  OnTerminal(const OnTerminal&) = delete;
  OnTerminal& operator=(const OnTerminal&) = delete;
  ~OnTerminal() {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
    close(terminal_);
  }

  /// All that was shown, once it holds `wanted` or the command has ended or hangs.
  const std::string& shown_until(std::string_view wanted) {
    constexpr int kPatienceMilliseconds = 60'000;
    std::array<char, 4096> piece{};
    pollfd ready{terminal_, POLLIN, 0};
    while (shown_.find(wanted) == std::string::npos && poll(&ready, 1, kPatienceMilliseconds) > 0) {
      const ssize_t count = read(terminal_, piece.data(), piece.size());
      if (count <= 0) break;
      shown_.append(piece.data(), count);
    }
    return shown_;
  }

 private:
  int terminal_;
  pid_t child_ = 0;
  std::string shown_;
};

}  // namespace

TEST_CASE("an output replaces no file of another kind", "[outputs]") {
  const Workplace place;
  REQUIRE(place.shell("memest run job.yaml --plot own.svg --html own.html").status == 0);
  place.write("ds.json", R"({"zero_optimization": {"stage": 2}})");
  place.write("logo.svg", R"(<svg xmlns="http://www.w3.org/2000/svg"><circle r="4"/></svg>)");
  place.write("notes.html", "<!DOCTYPE html><title>memest: notes</title></html>");
  place.write("log.svg", place.read("own.svg") + "and what was logged after it\n");
  std::filesystem::create_symlink("ds.json", place.path("link.svg"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--html", "ds.json"},    {"--plot", "job.yaml"}, {"--plot", "logo.svg"},
      {"--html", "notes.html"}, {"--plot", "log.svg"},  {"--plot", "link.svg"},
      {"--plot", "own.html"},   {"--html", "own.svg"}};
  for (const auto& [option, name] : cases) {
    const std::string before = place.read(name);
    const Finished run = run_memest({"run", "job.yaml", option, name}, place.path());
    CHECK(run.status == 2);
    CHECK(run.out.empty());
    CHECK_THAT(run.err, Contains(name + ": memest will not overwrite"));
    CHECK(place.read(name) == before);
  }
  CHECK_THROWS_WITH(toy().plot(place.path("ds.json")), Contains("will not overwrite"));
  CHECK_THROWS_WITH(toy().plot(place.path("a.svg") + '\0' + "b"), Contains("NUL"));
}

TEST_CASE("one bad output stops them all", "[outputs]") {
  const Workplace place;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--plot a.svg --html job.yaml", "overwrite"},
      {"--plot a.svg --html nowhere/a.html", "No such file"},
      {"--plot a.svg --html .", "Is a directory"},
      {"--plot a.svg --html ''", "empty"},
      {"--plot a.svg --html ./a.svg", "both name"},
      {"--plot a.svg --html /dev/stdin < job.yaml", "only for reading"},
      {"--plot a.PNG", "name the file a.svg"},
      {"--html a.pdf", "name the file a.html"},
      {"--plot --json", "--plot needs a value"}};
  for (const auto& [options, cause] : cases) {
    const Finished run = place.shell("memest run job.yaml " + options);
    CHECK(run.status == 2);
    CHECK_THAT(run.err, Contains(cause));
    CHECK(place.file_count() == 1);
  }
}

TEST_CASE("a plot replaces a plot or an empty file, through links and with its mode", "[outputs]") {
  namespace fs = std::filesystem;
  const Workplace place;
  REQUIRE(place
              .shell("touch a.svg a.html; chmod 660 a.svg; ln -s a.svg link; ln -s new.html ahead;"
                     "umask 077; memest run job.yaml --plot link --html a.html && "
                     "memest run job.yaml --plot link --html a.html --set name=second && "
                     "memest run job.yaml --html ahead")
              .status == 0);
  CHECK_THAT(place.read("a.svg"), Contains("second"));
  CHECK_THAT(place.read("a.html"), Contains("second"));
  CHECK_THAT(place.read("new.html"), Contains("</html>"));
  CHECK(fs::status(place.path("a.svg")).permissions() == fs::perms{0660});
  CHECK(fs::is_symlink(place.path("link")));
  CHECK(fs::is_symlink(place.path("ahead")));
}

TEST_CASE("the plots of release 0.1 count as plots", "[outputs]") {
  const Folder folder;
  const std::string figure =
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="960" height="80" viewBox="0 0 960 80" )"
      R"(role="img" aria-label="Memory by stage, by layer and over the step">)"
      "\n</svg>\n";
  const std::string page = "<!DOCTYPE html>\n<title>memest: toy</title>\n" + figure + "</html>\n";
  CHECK_NOTHROW(check_output(folder.write("a.svg", figure), FileKind::plot));
  CHECK_NOTHROW(check_output(folder.write("a.html", page), FileKind::page));
}

TEST_CASE("a census replaces only what was measured", "[outputs]") {
  const Folder folder;
  const auto check = [&](const std::string& entries) {
    check_output(folder.write("a.json", R"({"memest": 1, )" + entries + "}"), FileKind::census);
  };
  const std::string measured = R"("census": {"dense": {"saved": 8, "taken_with": {"hidden": 2}}})";
  CHECK_NOTHROW(check(measured + R"(, "unmodelled": [])"));
  CHECK_THROWS_WITH(check(measured + R"(, "tp": 2)"), Contains("not a census"));
  CHECK_THROWS_WITH(check(R"("census": {"dense": {"saved": 8}})"), Contains("not a census"));
  CHECK_THROWS_WITH(check("broken"), Contains("not a census"));
}

TEST_CASE("a write that fails leaves the old plot", "[outputs]") {
  const Workplace place;
  REQUIRE(place.shell("memest run job.yaml --plot a.svg").status == 0);
  const std::string before = place.read("a.svg");
  const Finished run = place.shell("trap '' XFSZ; ulimit -f 1; memest run job.yaml --plot a.svg");
  CHECK_THAT(run.err, Contains("a.svg: cannot write it"));
  CHECK(place.read("a.svg") == before);
  CHECK(place.file_count() == 2);
}

TEST_CASE("an output goes through a descriptor, a device or a pipe", "[outputs]") {
  const Workplace place;
  const std::string table = place.shell("memest run job.yaml --plot a.svg").out;
  const std::string plot = place.read("a.svg");
  place.shell("echo before > log; memest run job.yaml --plot /dev/stdout >> log");
  CHECK(place.read("log") == "before\n" + plot + table);
  place.shell("{ echo before >&3; memest run job.yaml --plot /dev/fd/3; } 3> log");
  CHECK(place.read("log") == "before\n" + plot);
  CHECK(place.shell("memest run job.yaml --plot -").out == plot + table);
  CHECK(place.shell("memest run job.yaml --plot /dev/stdout | cat").out == plot + table);
  CHECK(place.shell("memest run job.yaml --plot /dev/null --html /dev/null").out == table);
  place.shell("mkfifo pipe; timeout 60 cat pipe > got & memest run job.yaml --plot pipe; wait");
  CHECK(place.read("got") == plot);
}

TEST_CASE("a failed standard output is told by its cause", "[outputs]") {
  const Workplace place;
  CHECK_THAT(place.shell("memest run job.yaml >&-").err, Contains("standard output is closed"));
  CHECK_THAT(place.shell("memest run job.yaml > /dev/full").err, Contains("No space left"));
}

TEST_CASE("- is standard input", "[outputs]") {
  const Workplace place;
  const Value piped =
      parse(place.shell("echo '{memest: 1, seq: 64}' | memest run job.yaml - --json").out);
  CHECK(piped["job"]["seq"] == 64);
  CHECK(piped["job"]["hidden"] == 64);
  CHECK(place.shell("memest run - - < job.yaml").status == 0);
  CHECK_THAT(place.shell("printf 'memest: 1\\ntp: x' | memest run -").err, Contains("<stdin>:2"));
  CHECK_THAT(place.shell("memest run - < /dev/null").err, Contains("<stdin>: the file is empty"));
  CHECK_THROWS_WITH(Evaluator(place.path("job.yaml") + '\0' + "b"), Contains("NUL"));
}

TEST_CASE("a size that lacks its unit counts bytes, with a warning", "[outputs]") {
  const Workplace place;
  const Finished small = place.shell("memest run job.yaml --set capacity=80 --json");
  CHECK(parse(small.out)["job"]["capacity"] == 80);
  CHECK_THAT(small.err, Contains("capacity is only 80 bytes") && Contains("80GB"));
  const Finished margin = place.shell("memest run job.yaml --fit --margin 70 --tolerance 5");
  CHECK(margin.status == 0);
  CHECK_THAT(margin.err, Contains("--margin is only 70") && Contains("--tolerance is only 5"));
  CHECK(place.shell("memest run job.yaml --fit --margin 70B --tolerance 0").err.empty());
}

TEST_CASE("a dumb terminal gets no colour", "[outputs]") {
  const Workplace place;
  const auto shown = [&](const std::string& terminal) {
    return OnTerminal(place.script("unset NO_COLOR; TERM=" + terminal + " memest run job.yaml"))
        .shown_until("Fits");
  };
  CHECK_THAT(shown("xterm"), Contains("\x1b["));
  CHECK_THAT(shown("dumb"), Contains("Fits") && !Contains("\x1b"));
}

TEST_CASE("a terminal shows that work goes on, and the line is gone before the result",
          "[outputs]") {
  const Workplace place;
  REQUIRE(place.shell("mkfifo slow").status == 0);
  OnTerminal run(place.script("NO_COLOR=1 exec memest run slow"));
  REQUIRE_THAT(run.shown_until("Ctrl-C"), Contains("memest: working for 1 s"));
  place.write("slow", std::string(kOutputsJob));
  CHECK_THAT(run.shown_until("Fits"), Contains("   \rFits"));
}

}  // namespace memest::test
