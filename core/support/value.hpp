#pragma once

#include "memest/value.hpp"

namespace memest {

/// `top` over `base`: mappings merge key by key, and anything else replaces.
Value merged(const Value& base, const Value& top);

}  // namespace memest
