#include "plan/paste.hpp"

namespace memest {
namespace {

/// What the plan or an option sets, and the text leaves unsaid.
Value::Map unstated_fields(const Model& model, const Plan& plan, const Paste& paste) {
  Value::Map left;
  for (const Field field : all_fields()) {
    // The launcher and the cluster give these.
    if (field == Field::devices || info(field).group == Group::device) continue;
    if (contains(paste.stated, info(field).name)) continue;
    const Value planned = Value(plan.set)[info(field).name];
    const Value stated = model.stated().value(field);
    if (is_set_by_option(model, field)) {
      left.emplace_back(info(field).name, stated);
    } else if (!model.runtime().data().paste.is_null() && !planned.is_null() && planned != stated &&
               field != Field::global_batch) {
      left.emplace_back(info(field).name, planned);
    }
  }
  return left;
}

}  // namespace

std::string set_options(const Value::Map& set) {
  std::vector<std::string> options;
  for (const auto& [name, value] : set)
    options.push_back("--set " + shell_word(name + "=" + to_text(value)));
  return join(options, " ");
}

Paste paste_of(const Model& model, const Plan& plan) {
  Engine engine(model);
  std::optional<Paste> paste;
  if (try_plan(engine, plan.set) && engine.earlier_modules().empty() &&
      !engine.job().is_set(Field::recompute_ranges)) {
    paste = model.runtime().paste(
        {model.spec().dialect, model.stated(), engine.job(), engine.cells(), model.spec()});
  }
  if (!paste) return {.format = "options", .text = set_options(plan.set) + "\n"};
  paste->assumes = unstated_fields(model, plan, *paste);
  return *paste;
}

}  // namespace memest
