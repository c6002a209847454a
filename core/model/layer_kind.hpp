#pragma once

#include "model/part.hpp"

namespace memest {

/// Layers that have the same parts, of the same sizes.
struct LayerKind {
  std::string_view name;     ///< Empty for the usual layer.
  const Job* job = nullptr;  ///< With the sizes of this kind.
  bool windowed = false;
  std::vector<DescribedPart> parts;
  bool has_experts = false;
  double routed_width = 0;  ///< Of a row that goes to an expert.

  /// The first part that these slots price, or null.
  const DescribedPart* find(Part::Slots slots) const {
    for (const DescribedPart& described : parts) {
      if (described.part->slots == slots) return &described;
    }
    return nullptr;
  }

  template <class Visit>
  void for_each(Operation::Type type, Visit visit) const {
    for (const DescribedPart& described : parts) {
      for (const Operation& operation : described.operations) {
        if (operation.type == type) visit(operation);
      }
    }
  }
};

/// Whether the job's degrees can share out the heads of these operations.
Check check_heads(const LayerKind& kind, const Job& job);

/// Which width tp or etp does not divide, which memest can price and no framework runs. Null if
/// they divide all.
const char* uneven_cut(const LayerKind& kind, const Job& job);

}  // namespace memest
