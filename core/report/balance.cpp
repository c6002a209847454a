// What `balance` prints.

#include "report/plans.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

/// As HyperParallel's balancer gives it: for each chunk and stage, pairs of id and recompute mode.
/// The embedding is id 0, and the output follows the last layer.
Value stage_partition(const std::vector<Cell>& cells) {
  const int stages = std::ranges::max(cells, {}, &Cell::stage).stage + 1;
  Value::List partition(cells.size());
  int id = 0;
  for (const Cell& cell : cells) {
    Value::List layers;
    const auto add = [&](const char* mode) { layers.emplace_back(Value::List{id++, mode}); };
    if (&cell == &cells.front()) add("none");
    for (int offset = 0; offset < cell.size(); ++offset) {
      const char* other = offset < cell.full + cell.selective ? "selective" : "none";
      add(offset < cell.full ? "full" : other);
    }
    if (&cell == &cells.back()) add("none");
    partition[cell.chunk * stages + cell.stage] = layers;
  }
  return partition;
}

std::string balanced_rows(const Planned& job, const Balance& balance) {
  Engine engine(job.model);
  try_plan(engine, balance.plan.set);
  std::vector<Row> rows = {{"stage", "layers", "full", "selective", "needs"}};
  for (int stage = 0; stage < engine.job().pp(); ++stage) {
    std::array<std::vector<std::string>, 3> counts;
    for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
      const Cell& cell = balance.cells[engine.cell_index(stage, chunk)];
      counts[0].push_back(layers_text(cell.layers, cell.mtp_layers));
      counts[1].push_back(std::to_string(cell.full));
      counts[2].push_back(std::to_string(cell.selective));
    }
    rows.push_back({std::to_string(stage), join(counts[0]), join(counts[1]), join(counts[2]),
                    format_size(engine.stages()[stage].required.likely)});
  }
  return columns(rows, "rrrrr");
}

std::string balanced_text(const Planned& job, const Balance& balance) {
  const Plan& plan = balance.plan;
  if (!balance.fits) {
    return wrapped(
        "", fmt::format("Nothing fits in {}. The smallest plan {}needs {}.", budget_text(job),
                        balance.is_optimal ? "" : "found ", format_size(job.budget.need(plan))));
  }
  return wrapped("", fmt::format("The fastest plan {} needs {} of {}{}.",
                                 balance.is_optimal ? "(proved)" : "found (not proved the best)",
                                 needs_text(job, plan), format_size(job.budget.bytes),
                                 job.estimate.step_seconds
                                     ? ", and takes about " + seconds_text(job, plan) + " a step"
                                     : "")) +
         "\n" + balanced_rows(job, balance) + paste_text(job, plan);
}

Value::Map balanced_entries(const Planned& job, const Balance& balance) {
  Value::Map entries = plan_entries(job, balance.plan);
  entries.insert(entries.end(), {{"fits", balance.fits},
                                 {"optimal", balance.is_optimal},
                                 {"stage_partition", stage_partition(balance.cells)},
                                 {"paste", plan_paste(job, balance.plan)}});
  return entries;
}

/// For a plan that is tight.
std::string safe_plan_text(const Planned& job, const BalancedPlans& plans) {
  if (!plans.safe) return "";
  if (!plans.safe->fits) return "\nNo plan was found that is not tight.\n";
  const Plan& safe = plans.safe->plan;
  const double cost = 100 * (safe.seconds / plans.best.plan.seconds - 1);
  return "\n" +
         wrapped("", fmt::format("The fastest plan that is not tight needs {}{}. Add --strict "
                                 "to see it.",
                                 format_size(safe.required),
                                 job.estimate.step_seconds
                                     ? fmt::format(", and takes {:.1f}% longer", cost)
                                     : ""));
}

}  // namespace

std::string balance_text(const Planned& job, const BalancedPlans& plans) {
  std::string text = balanced_text(job, plans.best);
  if (plans.expressible) {
    text +=
        "\n" +
        wrapped("", fmt::format("{} has no settings for those recompute counts. Of the plans that "
                                "it can express:",
                                job.estimate.job["runtime"].text())) +
        balanced_text(job, *plans.expressible);
  }
  return text + safe_plan_text(job, plans) + notes_of(job, plans.best.plan.set);
}

Value balance_document(const Planned& job, const BalancedPlans& plans) {
  const auto& [best, expressible, safe] = plans;
  Value::Map entries = balanced_entries(job, best);
  entries.insert(entries.begin(), {"schema", kSchema});
  entries.emplace_back("expressible", expressible ? balanced_entries(job, *expressible) : Value());
  entries.emplace_back("safe", safe && safe->fits ? balanced_entries(job, *safe) : Value());
  return entries;
}

}  // namespace memest
