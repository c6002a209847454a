#include "report/plans.hpp"

#include "estimate/summary.hpp"
#include "plan/paste.hpp"
#include "report/recipe_edit.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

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

/// For a largest value that is tight.
std::string safe_value_text(const Planned& job, Field field) {
  const std::optional<Plan> safe =
      find_largest(job.session.engine(), field, {job.budget.bytes, true}).plan;
  if (!safe) return "Every smaller one is tight too.\n";
  return fmt::format("The largest that is not tight is {}, as --strict gives.\n",
                     to_text(safe->set.front().second));
}

}  // namespace

bool is_tight(const Planned& job, const Plan& plan) {
  return static_cast<Bytes>(plan.required_at_most) > job.estimate.capacity.value_or(0);
}

std::string budget_text(const Planned& job) {
  return format_size(job.budget.bytes) + (job.budget.is_strict ? " with room to spare" : "");
}

std::string seconds_text(const Planned& job, const Plan& plan) {
  return job.estimate.step_seconds ? format_seconds(plan.seconds) : "-";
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

std::string other_remedies(const Planned& job) {
  return job.has_stand_in ? "" : remedies_text(job, remedies_for(job));
}

std::string notes_of(const Planned& job, const Value::Map& set) {
  Engine engine(job.model);
  const Check problem = engine.evaluate(changed_job(job.model, set), true);
  return notes_text(problem ? job.estimate : summarize(engine));
}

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

}  // namespace memest
