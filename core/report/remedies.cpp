// The changes that would make a job fit.

#include "plan/paste.hpp"
#include "report/plans.hpp"
#include "report/recipe_edit.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

std::string cost_in_time(const Planned& job, const Plan& plan) {
  const std::optional<double> before = job.estimate.step_seconds;
  return before ? fmt::format("{:+.0f}%", 100 * (plan.seconds / *before - 1)) : "-";
}

/// A recipe's lines, or else options.
std::vector<std::string> change_lines(const Remedy& remedy) {
  if (!remedy.edit) return {set_options(remedy.plan.set)};
  std::vector<std::string> lines = split(remedy.edit->text, "\n");
  if (!remedy.edit->assumes.empty())
    lines.push_back("# and what gives " + set_options(remedy.edit->assumes));
  return lines;
}

/// YAML must not be wrapped, so a recipe's lines stand under their figures.
std::string remedy_rows(const Planned& job, const std::vector<const Remedy*>& remedies) {
  std::string text;
  if (std::ranges::any_of(remedies, [](const Remedy* each) { return each->edit.has_value(); })) {
    for (const Remedy* remedy : remedies) {
      const Plan& plan = remedy->plan;
      text += fmt::format("\n  peak {}, needs {}, step time {}\n", format_size(plan.peak),
                          needs_text(job, plan), cost_in_time(job, plan));
      for (const std::string& line : change_lines(*remedy)) text += "    " + line + "\n";
      if (plan.caveat != nullptr) text += wrapped("    # ", plan.caveat);
    }
    return text;
  }
  std::vector<Row> rows = {{"", "peak", "needs", "step time", "change"}};
  std::vector<std::string> caveats;
  for (const Remedy* remedy : remedies) {
    const Plan& plan = remedy->plan;
    rows.push_back({"", format_size(plan.peak), needs_text(job, plan), cost_in_time(job, plan),
                    set_options(plan.set)});
    if (plan.caveat != nullptr) add_once(caveats, plan.caveat);
  }
  for (const std::string& caveat : caveats) text += wrapped("Note: ", caveat);
  return columns(rows, "lrrrl") + text;
}

}  // namespace

std::vector<Remedy> remedies_for(const Planned& job) {
  if (job.fits()) return {};
  const Spec& spec = job.model.spec();
  Editor editor;
  if (spec.recipe) {
    editor = {[&](const std::string& field, const Value& value) {
                return recipe_can_state(spec, field, value);
              },
              [&](const Plan& plan) { return as_recipe_edit(job.session, plan); }};
  }
  return find_remedies(job.session.engine(), job.budget, editor);
}

std::string remedies_text(const Planned& job, const std::vector<Remedy>& remedies) {
  std::vector<const Remedy*> same;
  std::vector<const Remedy*> other;
  for (const Remedy& remedy : remedies) (remedy.changes_training ? other : same).push_back(&remedy);
  std::string text;
  if (!same.empty()) text += "\nEach of these changes makes it fit:\n" + remedy_rows(job, same);
  if (!other.empty())
    text +=
        "\nEach of these makes it fit, but changes what is trained:\n" + remedy_rows(job, other);
  return text;
}

Value remedies_document(const Planned& job, const std::vector<Remedy>& remedies) {
  Value::List changes;
  for (const Remedy& remedy : remedies) {
    Value::Map entries = plan_entries(job, remedy.plan);
    entries.emplace_back("changes_training", remedy.changes_training);
    entries.emplace_back("paste", remedy.edit ? paste_document(*remedy.edit) : Value());
    changes.emplace_back(entries);
  }
  return changes;
}

}  // namespace memest
