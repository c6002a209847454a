#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace memest {

enum class Exit : int { done = 0, does_not_fit = 1, bad_input = 2, broken_plugin = 3 };

/// Output is held back until a command has succeeded, so that an error leaves it empty.
struct Response {
  std::string output;
  Exit exit = Exit::done;
};

struct Request;

struct Command {
  const char* name;
  const char* operands;
  Response (*run)(const Request&);
  const char* help;
  const char* choices = "";  ///< What a shell offers for the first operand, if that is no file.

  bool takes(const Option& option) const;
};
std::span<const Command> all_commands();

/// Runs a command line, without the program's name. Throws what goes wrong.
Response run_command_line(std::vector<std::string> words, bool colour);

}  // namespace memest
