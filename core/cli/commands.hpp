#pragma once

#include <string>
#include <vector>

namespace memest {

enum class Exit : int { done = 0, does_not_fit = 1, bad_input = 2, broken_plugin = 3 };

/// Output is held back until a command has succeeded, so that an error leaves it empty.
struct Response {
  std::string output;
  Exit exit = Exit::done;
};

/// Runs a command line, without the program's name. Throws what goes wrong.
Response run_command_line(std::vector<std::string> words, bool colour);

}  // namespace memest
