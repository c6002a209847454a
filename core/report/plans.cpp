#include "report/plans.hpp"

#include "estimate/summary.hpp"
#include "plan/paste.hpp"
#include "report/recipe_edit.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

bool is_tight(const Planned& job, const Plan& plan) {
  return static_cast<Bytes>(plan.required_at_most) > job.estimate.capacity.value_or(0);
}

std::string budget_text(const Planned& job) {
  return format_size(job.budget.bytes) + (job.budget.is_strict ? " at the top of the range" : "");
}

std::string seconds_text(const Planned& job, const Plan& plan) {
  return job.estimate.step_seconds ? fmt::format("{:.3g} s", plan.seconds) : "-";
}

/// A recipe's lines, where they give the very figures of the plan.
std::optional<Paste> recipe_paste(const Planned& job, const Plan& plan) {
  if (!job.model.spec().recipe || job.has_stand_in) return {};
  const std::optional<Remedy> edited = as_recipe_edit(job.session, plan);
  return edited && edited->plan.required == plan.required ? edited->edit : std::nullopt;
}

std::string assumed_text(const Paste& paste) {
  if (paste.assumes.empty()) return "";
  return wrapped("", "The plan also rests on these options, so make the same changes there: " +
                         set_options(paste.assumes));
}

std::string recipe_text(const Paste& paste) {
  return "\nIn your recipe, set:\n" + paste.text + assumed_text(paste);
}

std::string paste_text(const Planned& job, const Plan& plan) {
  if (const std::optional<Paste> lines = recipe_paste(job, plan)) return recipe_text(*lines);
  if (job.model.spec().recipe && !job.has_stand_in) {
    const Plan own = plan_of(job.session.engine());
    if (own.required == plan.required && own.seconds == plan.seconds)
      return "\nThat is your job as it stands; nothing needs changing.\n";
  }
  const Paste paste = paste_of(job.model, plan);
  if (paste.format == "options") return "\nAs options for memest:\n" + paste.text;
  const std::string rest = assumed_text(paste);
  if (paste.remove.empty()) return "\nIn your YAML, set these keys:\n" + paste.text + rest;
  return "\n" + wrapped("", "Take out of your flags any of: " + join(paste.remove, " ")) +
         "Then add:\n" + paste.text + rest;
}

Value plan_paste(const Planned& job, const Plan& plan) {
  const std::optional<Paste> lines = recipe_paste(job, plan);
  return paste_document(lines ? *lines : paste_of(job.model, plan));
}

/// For a command that found nothing within its own fields.
std::string other_remedies(const Planned& job) {
  return job.has_stand_in ? "" : remedies_text(job, remedies_for(job));
}

/// The notes of the planned job, which need not be those of the job as it was stated.
std::string notes_of(const Planned& job, const Value::Map& set) {
  Engine engine(job.model);
  const Check problem = engine.evaluate(changed_job(job.model, set), true);
  return notes_text(problem ? job.estimate : summarize(engine));
}

/// For a largest value that is tight.
std::string safe_value_text(const Planned& job, Field field) {
  const std::optional<Plan> safe =
      find_largest(job.session.engine(), field, {job.budget.bytes, true}).plan;
  if (!safe) return "Every smaller one is tight too.\n";
  return fmt::format("The largest that is not tight is {}, as --strict gives.\n",
                     to_text(safe->set.front().second));
}

std::string plan_rows(const Planned& job, const FoundPlans& plans) {
  std::vector<Field> shown;
  std::vector<Row> rows = {{"step", "peak", "needs"}};
  for (const Field field : kSearchFields) {
    if (Value(plans.front().set)[info(field).name].is_null()) continue;
    shown.push_back(field);
    rows[0].emplace_back(field == Field::sequence_parallel ? "sp" : info(field).name);
  }
  for (const Plan& plan : plans) {
    Row row = {seconds_text(job, plan), format_size(plan.peak), needs_text(job, plan)};
    const Value set = plan.set;
    for (const Field field : shown) row.push_back(to_text(set[info(field).name]));
    rows.push_back(std::move(row));
  }
  return columns(rows, std::string(rows[0].size(), 'r'));
}

std::string rejection_rows(const SearchResult& result) {
  std::vector<std::pair<std::string, Count>> reasons(result.rejected.begin(),
                                                     result.rejected.end());
  std::ranges::stable_sort(reasons, std::greater(), &std::pair<std::string, Count>::second);
  std::vector<Row> rows;
  rows.reserve(reasons.size());
  for (const auto& [reason, count] : reasons) rows.push_back({"", std::to_string(count), reason});
  return rows.empty() ? "" : "\nRejected:\n" + columns(rows, "lrl");
}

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

}  // namespace

Value paste_document(const Paste& paste) {
  return Value::Map{{"format", paste.format},
                    {"remove", Value::list_of(paste.remove)},
                    {"text", paste.text},
                    {"assumes", paste.assumes}};
}

Planned planned_for(Evaluator& evaluator, Caution caution) {
  const Estimate& estimate = evaluator.estimate();
  Session& session = session_of(evaluator);
  return {session, session.model(), estimate, budget_of(session.engine().job(), caution)};
}

Searched search_for(Evaluator& evaluator, Caution caution,
                    const std::function<SearchResult(const Engine&, Budget budget)>& run) {
  Session& session = session_of(evaluator);
  try {
    const Planned job = planned_for(evaluator, caution);
    return {job, run(session.engine(), job.budget)};
  } catch (const Rejection& rejection) {
    // The job's devices and batch are known by the time that a plugin rejects it.
    Engine engine(session.model());
    try {
      engine.resolve(session.model().stated());
    } catch (const Rejection&) {
      // as before
    }
    const Budget budget = budget_of(engine.job(), caution);
    SearchResult result = run(engine, budget);
    if (result.plans.empty() ||
        engine.evaluate(changed_job(engine.model(), result.plans.front().set), true))
      throw;
    session.warn(rejection.what());
    auto best = std::make_unique<Estimate>(summarize(engine));
    const Planned job{session, session.model(), *best, budget, true};
    return {job, std::move(result), std::move(best)};
  }
}

Value::Map plan_entries(const Planned& job, const Plan& plan) {
  return {{"set", plan.set},
          {"peak_bytes", plan.peak},
          {"required_bytes", plan.required},
          {"tight", job.budget.admits(plan) && is_tight(job, plan)},
          {"step_seconds", job.estimate.step_seconds ? plan.seconds : Value()}};
}

std::string needs_text(const Planned& job, const Plan& plan) {
  return format_size(plan.required) + (is_tight(job, plan) ? " (tight)" : "");
}

std::string largest_text(const Planned& job, Field field, const Largest& largest) {
  if (!largest.plan) {
    return wrapped("", fmt::format("No {} fits in {}. `memest explain` says what takes the room.",
                                   info(field).name, budget_text(job))) +
           other_remedies(job);
  }
  const Plan& plan = *largest.plan;
  const std::string beyond =
      largest.step > 0 ? fmt::format("{} more {}", largest.step,
                                     job.budget.is_strict ? "may not fit" : "does not fit")
                       : largest.limit;
  const std::optional<Paste> lines = recipe_paste(job, plan);
  const bool cannot_run =
      !job.estimate.warnings.empty() && job.estimate.warnings.front().starts_with(kCannotRun);
  return (cannot_run ? verdict_line(job.estimate, false) : "") +
         wrapped("", fmt::format("The largest {} is {}, which needs {} of {}; {}.",
                                 info(field).name, to_text(plan.set.front().second),
                                 needs_text(job, plan), format_size(job.budget.bytes), beyond)) +
         (is_tight(job, plan) ? safe_value_text(job, field) : "") +
         (lines ? recipe_text(*lines) : set_options(plan.set) + "\n") + notes_of(job, plan.set);
}

Value largest_document(const Planned& job, const Largest& largest) {
  Value::Map entries =
      largest.plan ? plan_entries(job, *largest.plan) : Value::Map{{"set", Value()}};
  entries.insert(entries.begin(), {"schema", kSchema});
  entries.emplace_back("step", largest.step);
  const std::optional<Paste> lines = largest.plan ? recipe_paste(job, *largest.plan) : std::nullopt;
  entries.emplace_back("paste", lines ? paste_document(*lines) : Value());
  return entries;
}

std::string search_text(const Planned& job, const SearchResult& result) {
  if (result.evaluated == 0) return "No strategy can run.\n" + rejection_rows(result);
  if (result.plans.empty()) {
    return wrapped("", fmt::format("None of {} strategies fits in {}; the smallest needs {}.",
                                   result.evaluated, budget_text(job),
                                   format_size(result.least_required))) +
           rejection_rows(result) + other_remedies(job);
  }
  const Plan& best = result.plans.front();
  return wrapped("", fmt::format("{} of {} strategies fit in {}. Fastest first; the times are only "
                                 "good for ranking.",
                                 result.fitting, result.evaluated, budget_text(job))) +
         "\n" + plan_rows(job, result.plans) + rejection_rows(result) + paste_text(job, best) +
         notes_of(job, best.set);
}

Value search_document(const Planned& job, const SearchResult& result) {
  Value::List results;
  for (const Plan& plan : result.plans) results.emplace_back(plan_entries(job, plan));
  return Value::Map{
      {"schema", kSchema},
      {"evaluated", result.evaluated},
      {"rejected", Value::Map(result.rejected.begin(), result.rejected.end())},
      {"results", results},
      {"paste", result.plans.empty() ? Value() : plan_paste(job, result.plans.front())}};
}

std::string balance_text(const Planned& job, const BalancedPlans& plans) {
  const auto& [best, expressible] = plans;
  std::string text = balanced_text(job, best);
  if (expressible) {
    text +=
        "\n" +
        wrapped("", fmt::format("{} has no settings for those recompute counts. Of the plans that "
                                "it can express:",
                                job.estimate.job["runtime"].text())) +
        balanced_text(job, *expressible);
  }
  return text + notes_of(job, best.plan.set);
}

Value balance_document(const Planned& job, const BalancedPlans& plans) {
  const auto& [best, expressible] = plans;
  Value::Map entries = balanced_entries(job, best);
  entries.insert(entries.begin(), {"schema", kSchema});
  entries.emplace_back("expressible", expressible ? balanced_entries(job, *expressible) : Value());
  return entries;
}

}  // namespace memest
