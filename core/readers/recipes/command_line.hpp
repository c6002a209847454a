#pragma once

#include "readers/given.hpp"

// A recipe's command line, as the keys of its YAML.

namespace memest {

struct CommandLine {
  Value document;
  /// The keys whose values the script does not settle, each with its remedy.
  std::vector<std::pair<std::string, std::string>> unknown;
  bool assigns = false;  ///< It has `key=value` words.
};

/// Also notes what the script leaves in doubt. Throws where a key that `table` reads is unknown.
CommandLine read_command_line(const Launch& launch, const std::string& path, const Value& table,
                              Spec& spec);

}  // namespace memest
