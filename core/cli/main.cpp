#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "cli/commands.hpp"
#include "evaluator/log.hpp"
#include "hooks/guard.hpp"
#include "memest/error.hpp"

namespace {

using memest::Exit;

int report(const char* message, Exit exit) {
  memest::log(memest::Severity::error, message);
  return static_cast<int>(exit);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    memest::guard_against_plugins();
    const bool colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
    const memest::Response response = memest::run_command_line({argv + 1, argv + argc}, colour);
    const std::string& output = response.output;
    if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() ||
        std::fflush(stdout) != 0) {
      return report("cannot write to standard output; is the disk full?", Exit::bad_input);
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
