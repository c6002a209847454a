#pragma once

#include "job/registry.hpp"

namespace memest {

/// A registry that holds the built-ins, for plugins to add to.
std::shared_ptr<Registry> builtin_registry();

}  // namespace memest
