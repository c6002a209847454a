#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "estimate/hook.hpp"
#include "memest/error.hpp"
#include "memest/plugin.h"

namespace memest {

constexpr const char* kEntry = "memest_plugin_v1";

[[noreturn]] inline void broken(const std::string& path, std::string_view cause) {
  throw PluginError(path + ": " + std::string(cause));
}

/// A loaded plugin file, with a copy of what its descriptor says.
struct Plugin {
  std::string path;
  std::string id;
  std::string version;
  std::vector<std::string> models;
  memest_plugin descriptor{};
  int precedence = 0;
  std::shared_ptr<void> library;
  std::shared_ptr<std::recursive_mutex> serial_lock;  ///< Null unless it is SERIAL.

  /// Else it can do nothing until it applies, and is created only then.
  bool may_add_entries() const { return descriptor.minor >= 1; }
  bool is_for_every_model() const {
    return may_add_entries() && (descriptor.flags & MEMEST_EVERY_MODEL) != 0;
  }
};

/// Checks and loads one file. Throws a PluginError that names it.
Plugin load_plugin(const std::string& path);

/// The folder of the plugins that ship with memest, found from where this code was loaded.
std::string bundled_plugin_folder();

/// What the plugins of one session share.
struct Host {
  Registry& registry;
  Extensions extensions;
  std::vector<Value> documents;  ///< The input files, once they are read.
};

/// Runs a plugin's `create`, and returns its customizers and formulas.
Hook instantiate(const Plugin& plugin, const std::shared_ptr<Host>& host);

}  // namespace memest
