#pragma once

#include <map>

#include "hooks/plugin.hpp"

namespace memest {

/// Whether a plugin applies to a job, and why.
struct Match {
  Plugin plugin;
  bool applies = false;
  std::string reason;
  bool lists_model = false;
};

/// What chooses plugins, beside a job's name.
struct Wanted {
  std::vector<std::string> forced;  ///< The ids of --hook, which outrank the rest in order.
  bool by_name = true;
  /// Ids that the job's runtime or device lists, each with who does.
  std::map<std::string, std::string> listed;
};

/// The plugins of one session, and the registry that they and the built-ins fill.
class PluginSet {
 public:
  /// Loads the bundled plugins, then each folder's plugins and data files in order. A later plugin
  /// replaces an earlier one with the same id. A path to one plugin stands for it and its folder's
  /// data files.
  PluginSet(std::shared_ptr<Registry> registry, const std::vector<std::string>& folders);

  std::shared_ptr<const Registry> registry() const { return registry_; }
  const std::vector<Plugin>& plugins() const { return plugins_; }
  /// The files that `config_text` reads.
  void set_documents(std::vector<Value> documents) { host_->documents = std::move(documents); }

  /// For the language model or for one module, whose spec this is.
  std::vector<Match> match(const Spec& spec, const Wanted& wanted) const;
  /// Creates the plugin, unless that was done.
  Hook hook_of(const Match& match);
  /// The names that all plugins have declared so far, as a job with these hooks sees them.
  Extensions extensions_with(const std::vector<Hook>& hooks) const;

 private:
  void load_folder(const std::string& folder, int precedence);
  const Hook& created(const Plugin& plugin);

  std::shared_ptr<Registry> registry_;
  std::shared_ptr<Host> host_;
  std::vector<Plugin> plugins_;
  std::map<std::string, Hook> created_;  // by path
};

}  // namespace memest
