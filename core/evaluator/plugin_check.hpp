#pragma once

#include "hooks/plugin.hpp"

namespace memest {

struct PluginCheck {
  Plugin plugin;
  std::vector<std::string> exports;
  int priced = 0;  ///< The sample jobs that it did not reject.
  std::vector<std::string> warnings;
};

/// Loads one plugin alone and runs it on the sample jobs. Throws a PluginError if it is broken, or
/// if its answers depend on the order or the threads of the calls.
PluginCheck check_plugin(const std::string& path);

}  // namespace memest
