#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "readers/document/document.hpp"

// Hub ids, and the folders in which huggingface_hub keeps what it downloaded.

namespace memest {

/// Whether the hub would accept this as NAME or OWNER/NAME. Such a name cannot leave a folder.
bool is_hub_id(std::string_view name);
/// Whether a path that does not exist was more likely meant as an id than as a file.
bool is_meant_as_hub_id(const std::string& name);
/// The hub ignores case, but nothing else: Qwen2.5-1.5B is not Qwen2.5-15B.
bool is_same_hub_id(std::string_view one, std::string_view other);

/// With the home folder for a leading `~/`.
std::filesystem::path with_home(std::string_view path);
/// The file that a model's folder, an adapter's folder or a cache folder stands for.
std::optional<std::filesystem::path> config_in_folder(const std::filesystem::path& folder,
                                                      Warnings& warnings);
/// The same for an id in the user's cache.
std::optional<std::filesystem::path> cached_config(const std::string& id, Warnings& warnings);

}  // namespace memest
