#pragma once

#include <cstdint>
#include <string_view>

namespace memest {

enum class Severity : std::uint8_t { progress, warning, error };

/// Writes to standard error, which keeps standard output for results.
void log(Severity severity, std::string_view message);

}  // namespace memest
