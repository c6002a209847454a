#pragma once

#include <string>

#include "memest/value.hpp"

namespace memest {

/// Indented JSON. Whole numbers have no fraction, and invalid UTF-8 is replaced.
std::string to_json(const Value& value);

}  // namespace memest
