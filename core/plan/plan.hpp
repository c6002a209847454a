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

/// The room that a plan must fit in.
struct Budget {
  Budget(double room = 0, bool strict = false) : bytes(room), is_strict(strict) {}

  double bytes;
  bool is_strict;  ///< The top of a plan's range must fit too.

  double need(const Spread& required) const {
    return std::floor(is_strict ? required.high : required.likely);
  }
  double need(const Plan& plan) const { return is_strict ? plan.required_at_most : plan.required; }
  bool admits(const Plan& plan) const { return need(plan) <= bytes; }
};

/// The model's job with these fields set, as options on the command line would set them.
Job changed_job(const Model& model, const Value::Map& set);

/// The figures of the engine's last evaluation.
Plan plan_of(const Engine& engine, Value::Map set = {});

/// Prices a change; nothing where the job cannot run.
std::optional<Plan> try_plan(Engine& engine, Value::Map set);

/// What a user asks to be left free.
struct Caution {
  double margin = 0;
  bool is_strict = false;
};
/// Capacity less the margin. Throws if the job has no capacity.
Budget budget_of(const Job& job, Caution caution = {});

/// Why the framework would not run `changed`; null where it would, or refuses `base` for that too.
const char* new_refusal(const Engine& base, const Engine& changed);

bool is_set_by_option(const Model& model, Field field);

/// The divisors of `whole` up to `most`, rising.
std::vector<Count> divisors(Count whole, Count most);

}  // namespace memest
