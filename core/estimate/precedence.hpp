#pragma once

#include "estimate/hook.hpp"

namespace memest {

/// Every slot's formulas, from the runtime's up to those of the API. `hooks` are in order, the
/// weakest first. Throws on a bad formula, or on two hooks that claim one slot.
Bindings bind_slots(const Spec& spec, const std::vector<Hook>& hooks, const Extensions& extensions);

}  // namespace memest
