#pragma once

#include "estimate/engine.hpp"

// What `max`, `search`, `balance` and `explain` share: a change of fields, and what it comes to.

namespace memest {

struct Plan {
  Value::Map set;  ///< As `--set` would state it.
  double peak = 0;
  double required = 0;
  double required_at_most = 0;  ///< The top of the range.
  double seconds = 0;
  const char* caveat = nullptr;  ///< What to tell a user who is offered it.
};

/// The model's job with these fields set, as options on the command line would set them.
Job changed_job(const Model& model, const Value::Map& set);

/// The figures of the engine's last evaluation.
Plan plan_of(const Engine& engine, Value::Map set = {});

/// Prices a change; nothing where the job cannot run.
std::optional<Plan> try_plan(Engine& engine, Value::Map set);

/// Capacity less `margin`. Throws if the job has no capacity.
double budget_of(const Job& job, double margin);

/// Why the framework would not run `changed`; null where it would, or refuses `base` for that too.
const char* new_refusal(const Engine& base, const Engine& changed);

bool is_set_by_option(const Model& model, Field field);

/// The divisors of `whole` up to `most`, rising.
std::vector<Count> divisors(Count whole, Count most);

}  // namespace memest
