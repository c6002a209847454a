#include "hooks/plugin_set.hpp"

#include <filesystem>

#include "hooks/data_entries.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

/// A folder's precedence is its place on the command line. These move a plugin below or above all.
constexpr int kEveryModelPrecedence = -(1 << 20);
constexpr int kFirstForcedPrecedence = 1 << 20;

bool is_one_plugin(const fs::path& path) {
  std::error_code error;
  return path.extension() == ".so" && fs::is_regular_file(path, error);
}

std::vector<fs::path> plugin_files(const std::string& folder, bool is_bundled) {
  if (is_one_plugin(folder)) return {folder};
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".so") files.push_back(entry.path());
  }
  if (error && is_bundled) {
    throw PluginError(fmt::format("{}: the bundled plugins are missing ({}); install memest again",
                                  folder, error.message()));
  }
  if (error)
    refuse("--hooks-dir {}: cannot read the folder ({}); check the path", folder, error.message());
  std::ranges::sort(files);
  return files;
}

bool claims(const Plugin& plugin, const std::string& name) {
  const std::string wanted = fold_name(name);
  return !wanted.empty() && std::ranges::any_of(plugin.models, [&](const std::string& model) {
    return fold_name(model) == wanted;
  });
}

/// A bundled plugin is for its own models. On another known one, its name is only a label.
bool claims_name(const Plugin& plugin, const Job& job) {
  const std::string& type = job.model_type().text();
  if (!claims(plugin, job.name().text())) return false;
  return plugin.precedence > 0 || claims(plugin, type) ||
         job.registry().families.entry(type) == nullptr;
}

Match match_by_name(const Plugin& plugin, const Job& job, bool name_is_known) {
  const std::string& name = job.name().text();
  const std::string& type = job.model_type().text();
  if (claims_name(plugin, job)) return {plugin, true, "it lists the name " + in_quotes(name), true};
  if (claims(plugin, type)) {
    return {plugin, !name_is_known,
            "it lists the model_type " + in_quotes(type) +
                (name_is_known ? ", but another lists the name" : ""),
            true};
  }
  return {plugin, false,
          fmt::format("it lists neither the name {} nor the model_type {}", in_quotes(name),
                      in_quotes(type))};
}

}  // namespace

PluginSet::PluginSet(std::shared_ptr<Registry> registry, const std::vector<std::string>& folders)
    : registry_(std::move(registry)),
      host_(std::make_shared<Host>(Host{*registry_, {.registry = registry_.get()}})) {
  load_folder(bundled_plugin_folder(), 0);
  for (int index = 0; index < std::ssize(folders); ++index) load_folder(folders[index], index + 1);
  for (int precedence = 0; precedence <= std::ssize(folders); ++precedence) {
    for (const Plugin& plugin : plugins_) {
      if (plugin.precedence == precedence && plugin.may_add_entries()) created(plugin);
    }
    if (precedence == 0) continue;
    const fs::path folder = folders[precedence - 1];
    add_data_files(*registry_,
                   (is_one_plugin(folder) ? folder.parent_path() / "." : folder).string());
  }
}

void PluginSet::load_folder(const std::string& folder, int precedence) {
  for (const fs::path& file : plugin_files(folder, precedence == 0)) {
    Plugin plugin = load_plugin(file.string());
    plugin.precedence = precedence;
    const auto twin = std::ranges::find(plugins_, plugin.id, &Plugin::id);
    if (twin != plugins_.end()) {
      if (twin->precedence == precedence) {
        throw PluginError(fmt::format("{} and {} both have the id {}; remove one", twin->path,
                                      plugin.path, in_quotes(plugin.id)));
      }
      // The built-in families name the bundled plugins' fields, which a replacement may lack.
      if (twin->precedence == 0) created(*twin);
      plugins_.erase(twin);
    }
    plugins_.push_back(std::move(plugin));
  }
}

const Hook& PluginSet::created(const Plugin& plugin) {
  const auto known = created_.find(plugin.path);
  return known != created_.end() ? known->second
                                 : created_[plugin.path] = instantiate(plugin, host_);
}

Hook PluginSet::hook_of(const Match& match) {
  Hook hook = created(match.plugin);
  hook.precedence = match.plugin.precedence;
  hook.lists_model = match.lists_model;
  return hook;
}

Extensions PluginSet::extensions_with(const std::vector<Hook>& hooks) const {
  Extensions extensions = host_->extensions;
  for (Extensions::OwnField& field : extensions.fields)
    field.applies = std::ranges::count(hooks, field.plugin_path, &Hook::path) > 0;
  return extensions;
}

std::vector<Match> PluginSet::match(const Spec& spec, const Wanted& wanted) const {
  const Job& job = spec.job();
  const bool name_is_known =
      std::ranges::any_of(plugins_, [&](const Plugin& plugin) { return claims_name(plugin, job); });
  std::vector<Match> matches;
  std::vector<std::string> ids;
  for (const Plugin& plugin : plugins_) {
    Match& match = matches.emplace_back(match_by_name(plugin, job, name_is_known));
    ids.push_back(plugin.id);
    const auto asked = std::find(wanted.forced.rbegin(), wanted.forced.rend(), plugin.id);
    const auto lister = wanted.listed.find(plugin.id);
    // A model's plugin would take an encoder for that model.
    const bool may_force =
        spec.module_name.empty() || plugin.models.empty() || plugin.is_for_every_model();
    const auto apply = [&](int precedence, std::string reason) {
      match.plugin.precedence = precedence;
      match.applies = true;
      match.reason = std::move(reason);
    };
    if (asked != wanted.forced.rend() && may_force) {
      apply(kFirstForcedPrecedence + static_cast<int>(wanted.forced.rend() - asked),
            "--hook names it");
    } else if (match.applies && wanted.by_name) {
      continue;
    } else if (plugin.is_for_every_model()) {
      apply(kEveryModelPrecedence + plugin.precedence, "it is for every model");
    } else if (lister != wanted.listed.end()) {
      apply(kEveryModelPrecedence + plugin.precedence, lister->second + " lists it");
    } else if (!wanted.by_name) {
      match = {plugin, false, "--no-hooks is given"};
    }
  }
  const auto check_known = [&](const std::string& id, std::string_view who) {
    if (contains(ids, id)) return;
    refuse("{}: no plugin has the id {}{}. --hooks-dir adds a folder", who, in_quotes(id),
           suggestion_and_list(id, ids));
  };
  for (const std::string& id : wanted.forced) check_known(id, "--hook");
  for (const auto& [id, lister] : wanted.listed) check_known(id, lister);
  return matches;
}

}  // namespace memest
