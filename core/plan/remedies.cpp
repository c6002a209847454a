#include "plan/remedies.hpp"

#include "plan/largest.hpp"
#include "plan/search.hpp"

namespace memest {
namespace {

/// Leaves out of a plan what the job would come to anyway.
Plan with_fewest_fields(Engine& engine, Plan plan) {
  for (std::size_t index = plan.set.size(); index > 0; --index) {
    Value::Map fewer = plan.set;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index - 1));
    const std::optional<Plan> other = try_plan(engine, std::move(fewer));
    if (other && other->required == plan.required && other->seconds == plan.seconds) plan = *other;
  }
  return plan;
}

std::vector<Value::Map> kernel_changes(const Job& job) {
  std::vector<Value::Map> changes;
  if (job.attention() == Attention::eager) changes.push_back({{"attention", "flash"}});
  for (const auto& remedy : job.runtime().data().remedies.map()) changes.push_back({remedy});
  return changes;
}

}  // namespace

std::vector<Plan> find_remedies(const Engine& base, double budget) {
  Engine engine(base.model());
  std::vector<Plan> remedies;
  const auto add_if_it_fits = [&](Value::Map set) {
    std::optional<Plan> plan = try_plan(engine, std::move(set));
    if (!plan || plan->required > budget || new_refusal(base, engine) != nullptr) return;
    plan->caveat = base.job().runtime().caveat(base.job(), engine.job());
    remedies.push_back(std::move(*plan));
  };
  for (const Field field : kSearchFields) {
    for (Plan& plan : search(base, {.vary = {field}, .budget = budget, .top = 1}).plans)
      remedies.push_back(with_fewest_fields(engine, std::move(plan)));
  }
  for (Value::Map& change : kernel_changes(base.job())) add_if_it_fits(std::move(change));
  std::ranges::stable_sort(remedies, {}, &Plan::seconds);
  add_if_it_fits({{"devices", 2 * base.job().devices()}});
  if (std::optional<Plan> shorter = find_largest(base, Field::seq, budget).plan)
    remedies.push_back(std::move(*shorter));
  return remedies;
}

}  // namespace memest
