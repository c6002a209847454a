#pragma once

#include <string>
#include <vector>

#include "cli/arguments.hpp"

// What --help says. The man page is filled from the same pieces.

namespace memest {

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};
std::vector<OptionGroup> option_groups();

/// Its help, after the names of its commands if only some take it.
std::string option_help(const Option& option);

/// Command lines that need no file.
std::vector<std::string> examples_by_name();
/// Command lines that read the example files in `folder`.
std::vector<std::string> examples_in(const std::string& folder);

std::string help_text();

}  // namespace memest
