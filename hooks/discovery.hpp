#pragma once

#include "hooks/plugin.hpp"

namespace memest {

/// Loads the bundled plugins, then each folder's in order. A later plugin replaces an earlier one
/// with the same id.
std::vector<Plugin> discover_plugins(const std::vector<std::string>& folders);

/// Whether a plugin applies to a job, and why.
struct Match {
  Plugin plugin;
  bool applies = false;
  std::string reason;
};

/// `forced` are the ids of --hook; they apply whatever the name, and outrank the rest in order.
/// Without `by_name`, only those apply.
std::vector<Match> match_plugins(const std::vector<Plugin>& plugins, const Job& job,
                                 const std::vector<std::string>& forced, bool by_name);

}  // namespace memest
