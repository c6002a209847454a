#pragma once

#include <set>

#include "plan/plan.hpp"

namespace memest {

/// The values that one axis takes, each with the choices that follow it.
struct Choice {
  Count value = 0;
  Count strategies = 1;  ///< Under it.
  std::vector<Choice> next = {};
};

/// One way to cut up the devices and the model's state, with all that is left to choose.
struct Layout {
  Strategy strategy;
  Count rank_batch;    ///< Sequences that one data-parallel rank takes in a step.
  const Choice* rest;  ///< Its `next` has the micro-batches, and so on through `kSearchFields`.
};

/// The cluster that a search plans for.
struct Cluster {
  Count devices = 0;               ///< 0 for the job's own.
  bool keeps_global_batch = true;  ///< Else each data-parallel rank keeps its batch.
};

/// The strategies that a search tries for one job. The runtime says which axes there are, and a
/// value that its rules or the model's sizes rule out is never generated.
class Space {
 public:
  Space(const Engine& base, const std::vector<Field>& vary, Cluster cluster = {});

  const std::vector<Layout>& layouts() const { return layouts_; }
  /// The rules that ruled anything out.
  const std::set<std::string_view>& rules_met() const { return rules_met_; }
  /// What to set on the stated job, so that it runs under this strategy with the same batch.
  void list_changes(const Strategy& strategy, FieldChanges& changes) const;

 private:
  Count dp_of(const Strategy& strategy) const;
  std::vector<Count> values(Field axis, const Strategy& chosen) const;
  std::vector<Count> degrees(Field axis, const Strategy& chosen) const;
  std::vector<Count> chunk_counts(Count pp) const;
  std::vector<Count> recompute_sets() const;
  /// Gives the axis this value, and says whether every rule that it decides allows that.
  bool take(Field axis, Count value, Strategy& strategy);
  const char* uneven_layers();
  void add_layouts(Strategy& strategy, std::size_t axis);
  void add_choices(Strategy& strategy, std::size_t axis, Choice& parent);

  const Model& model_;
  const Engine& base_;
  const Job& job_;
  Cluster cluster_;
  Strategy own_;
  Job trial_;  // the job with the values chosen so far, for the runtime's rules
  Count rank_batch_ = 0;
  std::vector<Layout> layouts_;
  /// What follows a layout depends only on its pp, its rank's batch and `overlap_ep`.
  std::map<std::array<Count, 3>, Choice> choices_;
  std::map<std::array<Count, 3>, const char*> uneven_;  // by tp, cp and etp
  std::set<std::string_view> rules_met_;
};

}  // namespace memest
