#pragma once

#include "evaluator/session.hpp"
#include "plan/remedies.hpp"

namespace memest {

/// Whether the job's recipe has keys for this setting.
bool recipe_can_state(const Spec& spec, const std::string& field, const Value& value);

/// The lines to change in the job's recipe, with the plan as the recipe reads once they are
/// changed: its `set` gains whatever else the tool then does differently. Nothing where the job has
/// no recipe, or where its keys do not give the plan.
std::optional<Remedy> as_recipe_edit(Session& session, const Plan& plan);

}  // namespace memest
