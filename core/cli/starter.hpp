#pragma once

#include <string>
#include <vector>

namespace memest {

/// One file of configs/starter, for a plugin of this name.
std::string starter_file(const std::string& file, const std::string& name);

/// Writes a new plugin's project into ./name/, whole or not at all, and returns its files.
std::vector<std::string> write_starter(const std::string& name);

}  // namespace memest
