#pragma once

#include <string>
#include <vector>

#include "memest/value.hpp"

namespace memest {

/// A config with its framework's command-line overrides laid over it. Each is `--a.b VALUE`,
/// `--a.b=VALUE` or `a.b=VALUE`, or else a switch: `--a.b` or `--a.no-b`.
Value with_overrides(const Value& document, const std::vector<std::string>& words);

}  // namespace memest
