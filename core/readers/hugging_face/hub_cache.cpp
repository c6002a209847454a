#include "readers/hugging_face/hub_cache.hpp"

#include <cctype>
#include <cstdlib>
#include <fstream>

#include "support/text.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

/// The variables that place the cache, in huggingface_hub's order, and the way on from each.
constexpr std::array<std::pair<const char*, std::string_view>, 5> kCacheVariables = {{
    {"HF_HUB_CACHE", ""},
    {"HUGGINGFACE_HUB_CACHE", ""},
    {"HF_HOME", "hub"},
    {"XDG_CACHE_HOME", "huggingface/hub"},
    {"HOME", ".cache/huggingface/hub"},
}};

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// An owner, a model's name or a commit, by the rules of huggingface_hub's `validate_repo_id`.
bool is_hub_word(std::string_view word) {
  constexpr std::size_t kLongestWord = 96;
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !word.empty() && word.size() <= kLongestWord && is_letter(word.front()) &&
         is_letter(word.back()) && word.find("..") == std::string_view::npos &&
         word.find("--") == std::string_view::npos &&
         std::ranges::all_of(word, [&](char c) { return is_letter(c) || c == '-' || c == '.'; });
}

/// Sorted, and empty for a folder that cannot be read.
std::vector<fs::path> paths_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != end(at); at.increment(error))
    paths.push_back(at->path());
  std::ranges::sort(paths);
  return paths;
}

std::optional<fs::path> own_config(const fs::path& folder) {
  for (const char* name : {"config.json", "adapter_config.json"}) {
    if (std::error_code ignored; fs::exists(folder / name, ignored)) return folder / name;
  }
  return {};
}

std::optional<fs::path> snapshot_config(const fs::path& folder, Warnings& warnings) {
  std::string commit;
  if (std::error_code ignored; fs::is_regular_file(folder / "refs/main", ignored))
    std::ifstream(folder / "refs/main") >> commit;
  if (is_hub_word(commit)) return own_config(folder / "snapshots" / commit);
  // A download of one commit leaves no refs/main.
  const std::vector<fs::path> snapshots = paths_in(folder / "snapshots");
  if (snapshots.size() == 1) return own_config(snapshots.front());
  if (!snapshots.empty()) {
    warnings.push_back(fmt::format(
        "{}: no refs/main says which of its snapshots to read, so none was; pass one's folder",
        folder.string()));
  }
  return {};
}

}  // namespace

bool is_hub_id(std::string_view name) {
  const std::size_t slash = name.find('/');
  return is_hub_word(name.substr(0, slash)) &&
         (slash == std::string_view::npos || is_hub_word(name.substr(slash + 1)));
}

bool is_meant_as_hub_id(const std::string& name) {
  const fs::path path = name;
  return is_hub_id(name) && path.has_parent_path() &&
         !contains(split(".json .yaml .yml .toml .sh .bash .slurm .sbatch .args .txt .log .py"),
                   fold_key(path.extension().string()));
}

bool is_same_hub_id(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, [](unsigned char left, unsigned char right) {
    return std::tolower(left) == std::tolower(right);
  });
}

fs::path with_home(std::string_view path) {
  if (!path.starts_with("~/")) return path;
  const std::string home = environment_variable("HOME");
  return home.empty() ? fs::path(path) : fs::path(home) / path.substr(2);
}

std::optional<fs::path> config_in_folder(const fs::path& folder, Warnings& warnings) {
  const std::optional<fs::path> own = own_config(folder);
  return own ? own : snapshot_config(folder, warnings);
}

std::optional<fs::path> cached_config(const std::string& id, Warnings& warnings) {
  const auto* const variable = std::ranges::find_if(
      kCacheVariables, [](const auto& each) { return !environment_variable(each.first).empty(); });
  if (!is_hub_id(id) || variable == kCacheVariables.end()) return {};
  const fs::path cache = with_home(environment_variable(variable->first)) / variable->second;
  const std::string wanted = "models--" + join(split(id, "/"), "--");
  std::vector<fs::path> folders = paths_in(cache);
  std::erase_if(folders, [&](const fs::path& each) {
    return !is_same_hub_id(each.filename().string(), wanted);
  });
  // Each spelling that was downloaded has a folder. transformers would read that of this one.
  std::ranges::stable_partition(folders,
                                [&](const fs::path& each) { return each.filename() == wanted; });
  for (const fs::path& folder : folders) {
    if (std::optional<fs::path> file = snapshot_config(folder, warnings)) return file;
  }
  return {};
}

}  // namespace memest
