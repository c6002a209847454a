#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "support/value.hpp"

// The data in configs/. It is compiled into the program, and unpacked on demand.

namespace memest {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;  ///< Packed, for a YAML file.
};
/// Defined in a file that the build generates.
std::span<const EmbeddedFile> embedded_files();

/// The YAML file at a path under configs/, or null.
Value load_config(std::string_view path);
/// Each key of such a file, with a function that unpacks its value alone.
std::vector<std::pair<std::string, std::function<Value()>>> config_entries(std::string_view path);

}  // namespace memest
