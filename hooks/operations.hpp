#pragma once

#include <functional>
#include <string_view>

#include "memest/plugin.h"
#include "model/operation.hpp"

namespace memest {

/// Checks a plugin's operation, and gives it in the core's terms. `keep` makes a name last, and
/// `window` is the layer's. Throws the cause.
Operation operation_of(const memest_operation* stated, double window, Norm usual_norm,
                       const std::function<const char*(std::string_view)>& keep);

}  // namespace memest
