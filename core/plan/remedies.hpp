#pragma once

#include "plan/plan.hpp"

namespace memest {

struct Remedy {
  Plan plan;
  std::optional<Paste> edit = {};  ///< The lines to change in a recipe.
  bool changes_training = false;   ///< Other weights are trained, or on other data.
};

/// How the input takes a change.
struct Editor {
  /// Whether a setting that saves memory is worth offering: the user's tool may lack it.
  std::function<bool(const std::string& field, const Value& value)> offers;
  /// Gives the plan in the input's own terms, where it has any.
  std::function<std::optional<Remedy>(const Plan&)> restate;
};

/// Changes that bring the job that `base` holds within `budget`: the fastest value of each single
/// field, and where none of those trains the same on the same devices, the smallest sets of
/// changes.
std::vector<Remedy> find_remedies(const Engine& base, Budget budget, const Editor& editor = {});

/// Leaves out of a plan what the job would come to anyway, but not its first `kept` fields.
Plan with_fewest_fields(Engine& engine, Plan plan, std::size_t kept = 0);

}  // namespace memest
