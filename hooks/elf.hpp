#pragma once

#include <string>
#include <vector>

// Looks into a plugin's file without running any of it.

namespace memest {

/// Throws unless the file is a whole shared library for this machine. The dynamic loader dies on a
/// truncated one, and misreports one for another machine.
void check_elf(const std::string& path);

/// The symbols that a checked file defines for others.
std::vector<std::string> exported_symbols(const std::string& path);

}  // namespace memest
