#pragma once

#include <array>
#include <string>

#include "memest/value.hpp"

namespace memest {

/// A low, a likely and a high figure.
using Spread = std::array<double, 3>;

enum class Preallocation : std::uint8_t { never, when_accumulating, always };
constexpr std::string_view kPreallocations = "never when_accumulating always";

/// What configs/runtimes/ says about a framework.
struct RuntimeProfile {
  std::string validation;
  /// Gradients that are not preallocated appear in the first backward.
  Preallocation gradient_preallocation = Preallocation::never;
  bool even_rounds = false;         ///< How interleaving groups the micro-batches.
  bool capacity_caps_pool = false;  ///< The context and communicators lie outside capacity.
  Spread allocator_slack{};         ///< The pool over the peak, less one.
  Value defaults;                   ///< Field to value.
  Value unpriced;                   ///< Field to what is left out when it is set.
  Value::Map slots;                 ///< Slot to built-in; later entries win.
};

}  // namespace memest
