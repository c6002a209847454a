#pragma once

#include "hooks/plugin.hpp"
#include "memest/evaluator.hpp"

namespace memest {

/// One of the vendor's own jobs.
struct CheckedJob {
  std::string file;
  Bytes parameters;
  Bytes peak_bytes;
  int figures;  ///< How many expected figures it met.
};

struct PluginCheck {
  Plugin plugin;
  std::vector<std::string> exports;
  int priced = 0;  ///< The sample jobs that it did not reject.
  std::vector<std::string> warnings;
  std::vector<CheckedJob> jobs = {};
};

/// Loads one plugin alone and runs it on the sample jobs. Throws a PluginError if it is broken, or
/// if its answers depend on the order or the threads of the calls.
PluginCheck check_plugin(const std::string& path, const std::vector<std::string>& jobs,
                         EvaluatorOptions options);

}  // namespace memest
