#include "plan/plan.hpp"

#include "pricing/variables.hpp"

namespace memest {

Job changed_job(const Model& model, const Value::Map& set) {
  Job job = model.stated();
  for (const auto& [name, value] : set)
    job.assign(static_cast<Field>(variable_named(name, {})), value, level::first_option);
  return job;
}

Plan plan_of(const Engine& engine, Value::Map set) {
  Plan plan{.set = std::move(set), .seconds = engine.step_seconds()};
  for (const StageCost& stage : engine.stages()) {
    plan.peak = std::max(plan.peak, std::floor(stage.peak()));
    plan.required = std::max(plan.required, std::floor(stage.required.likely));
    plan.required_at_most = std::max(plan.required_at_most, std::floor(stage.required.high));
  }
  return plan;
}

std::optional<Plan> try_plan(Engine& engine, Value::Map set) {
  try {
    if (engine.evaluate(changed_job(engine.model(), set))) return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // past a field's limit, or refused by a plugin or a formula
  }
  return plan_of(engine, std::move(set));
}

Budget budget_of(const Job& job, Caution caution) {
  if (!job.is_set(Field::capacity))
    refuse("no capacity is known to fit in; pass --device or --set capacity=80GB");
  return {std::floor(job.capacity()) - caution.margin, caution.is_strict};
}

const char* new_refusal(const Engine& base, const Engine& changed) {
  const char* refusal = changed.refusal();
  return refusal == base.refusal() ? nullptr : refusal;
}

bool is_set_by_option(const Model& model, Field field) {
  return model.stated().level_of(field) >= level::first_option;
}

std::vector<Count> divisors(Count whole, Count most) {
  std::vector<Count> found;
  for (Count part = 1; part <= most && part * part <= whole; ++part) {
    if (whole % part != 0) continue;
    found.push_back(part);
    if (whole / part != part && whole / part <= most) found.push_back(whole / part);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace memest
