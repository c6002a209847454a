#pragma once

#include "pricing/bindings.hpp"

// The names that MemEst gives its formulas. Each stands for the formula that memest has for the
// same slot, and a schedule's for the closed form.

namespace memest {

struct OriginalName {
  const char* name;
  std::string_view targets;    ///< The slots, with their scopes, where MemEst binds it.
  std::string_view also = {};  ///< Further slots in which it means that slot's own formula.

  /// The slot whose formula it means.
  Slot slot() const;
  /// The same where it is bound to the slot `bound`.
  Slot slot_in(std::string_view bound) const;
};

std::span<const OriginalName> all_original_names();
/// Null for any other name.
const OriginalName* find_original_name(std::string_view name);
/// Throws with a suggestion for any other name.
const OriginalName& original_named(std::string_view name);

/// What the name computes where it is bound to `slot`. Throws if it does not suit that slot.
Formula formula_of(const OriginalName& original, Slot slot, const Extensions& extensions);

/// The slot that a trace of this name follows, which is a slot's or one of MemEst's.
Slot traced_slot(std::string_view name);

}  // namespace memest
