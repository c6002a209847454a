#pragma once

#include <optional>
#include <string>

#include "readers/document/document.hpp"

// Finds a model's config.json from the name that a person or a recipe gives, without a connection.

namespace memest {

struct FoundModel {
  Value config;      ///< Its config.json.
  std::string name;  ///< The path that was read, or "the catalogue's Qwen/Qwen3-8B".
  std::string note;  ///< For the report's assumptions, where the sizes came from the catalogue.
};

/// Looks `name` up as a path (relative to `folder`, else to the working folder), a cache folder, an
/// id in the user's cache, then in the catalogue.
std::optional<FoundModel> find_model(const std::string& name, const std::string& folder,
                                     Warnings& warnings);
/// For an error: why it was not found, and the one command that downloads its config.json
/// (shell-quoted).
std::string how_to_get_model(const std::string& name);

}  // namespace memest
