#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace memest {

struct Option {
  const char* name;
  const char* value;  ///< What it takes, or null for a switch.
  /// The commands that it applies to; "job" stands for all that read a job, and "" for all.
  const char* commands;
  const char* help;
  const char* choices = "";  ///< What a shell offers for the value.
};
std::span<const Option> all_options();

/// The command line, split up but not yet interpreted.
struct Arguments {
  std::vector<std::string> words;                            ///< The command and its files.
  std::vector<std::pair<std::string, std::string>> options;  ///< In the order given.

  std::vector<std::string> after_dashes;

  bool has(std::string_view name) const { return last(name).has_value(); }
  std::optional<std::string> last(std::string_view name) const;
  std::vector<std::string> all(std::string_view name) const;
};

Arguments parse_arguments(std::vector<std::string> words);

}  // namespace memest
