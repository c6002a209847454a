#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "cli/commands.hpp"
#include "evaluator/log.hpp"
#include "hooks/guard.hpp"
#include "memest/error.hpp"

namespace {

using memest::Exit;

int report(std::string_view message, Exit exit) {
  memest::log(memest::Severity::error, message);
  return static_cast<int>(exit);
}

bool shows_colour() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string output_failure(int error) {
  if (error == EBADF) return "standard output is closed; to discard it, send it to /dev/null";
  if (error == EPIPE) return "standard output was closed by the program that was reading it";
  return "cannot write to standard output (" + std::generic_category().message(error) +
         "); send it elsewhere";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    memest::guard_against_plugins();
    const memest::Response response =
        memest::run_command_line({argv + 1, argv + argc}, shows_colour());
    const std::string& output = response.output;
    if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() ||
        std::fflush(stdout) != 0) {
      return report(output_failure(errno), Exit::bad_input);
    }
    return static_cast<int>(response.exit);
  } catch (const memest::PluginError& error) {
    return report(error.what(), Exit::broken_plugin);
  } catch (const std::bad_alloc&) {
    return report("out of memory; make the job smaller", Exit::bad_input);
  } catch (const std::exception& error) {
    return report(error.what(), Exit::bad_input);
  }
}
