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
};

/// Checks and loads one file. Throws a PluginError that names it.
Plugin load_plugin(const std::string& path);

/// The folder of the plugins that ship with memest, found from where this code was loaded.
std::string bundled_plugin_folder();

/// Runs a plugin's `create`, and returns what it registered.
Hook instantiate(const Plugin& plugin, Extensions& extensions, const std::vector<Value>& documents);

}  // namespace memest
