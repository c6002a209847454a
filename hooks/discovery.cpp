#include "hooks/discovery.hpp"

#include <filesystem>

#include "support/text.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

constexpr int kFirstForcedPrecedence = 1 << 20;

void load_folder(const std::string& folder, int precedence, std::vector<Plugin>& plugins) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".so") files.push_back(entry.path());
  }
  if (error && precedence == 0) {
    throw PluginError(fmt::format("{}: the bundled plugins are missing ({}); install memest again",
                                  folder, error.message()));
  }
  if (error)
    refuse("--hooks-dir {}: cannot read the folder ({}); check the path", folder, error.message());
  std::ranges::sort(files);
  for (const fs::path& file : files) {
    Plugin plugin = load_plugin(file.string());
    plugin.precedence = precedence;
    const auto twin = std::ranges::find(plugins, plugin.id, &Plugin::id);
    if (twin != plugins.end() && twin->precedence == precedence) {
      throw PluginError(fmt::format("{} and {} both have the id {}; remove one", twin->path,
                                    plugin.path, in_quotes(plugin.id)));
    }
    if (twin != plugins.end()) plugins.erase(twin);
    plugins.push_back(std::move(plugin));
  }
}

bool claims(const Plugin& plugin, const std::string& name) {
  const std::string wanted = fold_name(name);
  return !wanted.empty() && std::ranges::any_of(plugin.models, [&](const std::string& model) {
    return fold_name(model) == wanted;
  });
}

}  // namespace

std::vector<Plugin> discover_plugins(const std::vector<std::string>& folders) {
  std::vector<Plugin> plugins;
  int precedence = 0;
  load_folder(bundled_plugin_folder(), precedence, plugins);
  for (const std::string& folder : folders) load_folder(folder, ++precedence, plugins);
  return plugins;
}

std::vector<Match> match_plugins(const std::vector<Plugin>& plugins, const Job& job,
                                 const std::vector<std::string>& forced, bool by_name) {
  const std::string& name = job.name().text();
  const std::string& type = job.model_type().text();
  const bool name_is_known =
      std::ranges::any_of(plugins, [&](const Plugin& plugin) { return claims(plugin, name); });
  std::vector<Match> matches;
  std::vector<std::string> ids;
  for (const Plugin& plugin : plugins) {
    Match& match = matches.emplace_back(Match{plugin, true});
    ids.push_back(plugin.id);
    const auto asked = std::find(forced.rbegin(), forced.rend(), plugin.id);
    if (asked != forced.rend()) {
      match.plugin.precedence = kFirstForcedPrecedence + static_cast<int>(forced.rend() - asked);
      match.reason = "--hook names it";
    } else if (!by_name) {
      match = {plugin, false, "--no-hooks is given"};
    } else if (claims(plugin, name)) {
      match.reason = "it lists the name " + in_quotes(name);
    } else if (claims(plugin, type)) {
      match.applies = !name_is_known;
      match.reason = "it lists the model_type " + in_quotes(type) +
                     (name_is_known ? ", but another lists the name" : "");
    } else {
      match = {plugin, false,
               fmt::format("it lists neither the name {} nor the model_type {}", in_quotes(name),
                           in_quotes(type))};
    }
  }
  for (const std::string& id : forced) {
    if (contains(ids, id)) continue;
    refuse("--hook: no plugin has the id {}{}. --hooks-dir adds a folder", in_quotes(id),
           suggestion_and_list(id, ids));
  }
  return matches;
}

}  // namespace memest
