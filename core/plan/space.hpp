#pragma once

#include "plan/plan.hpp"

namespace memest {

/// The strategies that a search tries for one job. The runtime says which axes there are, and only
/// values that divide what they must are generated.
class Space {
 public:
  Space(const Engine& base, const std::vector<Field>& vary);

  /// Each way to cut up the devices. The other axes are still the job's own.
  std::vector<Strategy> layouts() const;
  /// Calls `visit` with each strategy that has this layout.
  void each_within(Strategy layout, const std::function<void(const Strategy&)>& visit) const;
  /// What to set on the stated job, so that it runs under this strategy with the same batch.
  void list_changes(const Strategy& strategy, FieldChanges& changes) const;

 private:
  void each(Strategy& strategy, std::span<const Field> axes,
            const std::function<void(const Strategy&)>& visit) const;
  std::vector<Count> values(Field axis, const Strategy& chosen) const;
  std::vector<Count> chunk_counts(Count pp) const;

  const Model& model_;
  const Job& job_;
  Strategy own_;
  std::vector<Field> degrees_;
  std::vector<Field> inner_axes_;
};

}  // namespace memest
