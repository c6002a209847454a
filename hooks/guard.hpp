#pragma once

#include <string>

namespace memest {

/// From now on a plugin that crashes, hangs or exits ends the process with status 3 and a message
/// that names it. This takes over signal handlers and the alarm timer, so only a program calls it;
/// a library must leave them to its host.
void guard_against_plugins();

struct Activity;

/// Says that this thread runs a plugin's code for as long as it lives. The strings must too.
class InPlugin {
 public:
  InPlugin(const std::string& path, const char* doing);
  InPlugin(const InPlugin&) = delete;
  InPlugin& operator=(const InPlugin&) = delete;
  ~InPlugin();

 private:
  Activity* activity_;
  const char* outer_path_ = nullptr;
  const char* outer_doing_ = nullptr;
};

}  // namespace memest
