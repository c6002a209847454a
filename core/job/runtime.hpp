#pragma once

#include <string>

#include "job/device.hpp"
#include "memest/value.hpp"

namespace memest {

/// The allocator's pool over the peak, less one. Of those that apply to a job, the widest counts.
struct PoolSlack {
  Spread plain;
  Spread unfused_loss;
  Spread experts;
  Spread dropless_exchange;  ///< Dropless experts with ep above 1, whose shapes change each step.
  Spread context;
  Spread ring;
};

enum class Preallocation : std::uint8_t { never, when_accumulating, always };
constexpr std::string_view kPreallocations = "never when_accumulating always";

/// What configs/runtimes/ says about a framework.
struct RuntimeProfile {
  std::string validation;
  /// Gradients that are not preallocated appear in the first backward.
  Preallocation gradient_preallocation = Preallocation::never;
  bool even_rounds = false;  ///< How interleaving groups the micro-batches.
  PoolSlack slack{};
  Spread expert_imbalance{};  ///< What uneven routing adds to the peak, as a part of it.
  Value defaults;             ///< Field to value.
  Value unpriced;             ///< Field to what is left out when it is set.
  Value::Map slots;           ///< Slot to built-in; later entries win.
};

}  // namespace memest
