#pragma once

#include "readers/data/data_files.hpp"
#include "readers/formats.hpp"

// The entries of the registry that are data, from a plugin or from a file beside the plugins.

namespace memest {

struct DataEntry {
  std::string name;
  std::string origin;
  std::string plugin_path;  ///< Empty for a file.
  LazyData data;
  Reader reader = {};
};

struct DataKind {
  std::int32_t constant;  ///< Of plugin.h.
  std::string_view name;  ///< A file of this kind starts with the key memest_NAME.
  void (*add)(Registry&, const DataEntry&);
};
std::span<const DataKind> data_kinds();

/// Adds a folder's data files, each under its file's name. Other files are left alone.
void add_data_files(Registry& registry, const std::string& folder);

/// Throws for the name of a part that has slots of its own. Any other may be replaced.
void check_part_name(const std::string& name);

}  // namespace memest
