// How far an estimate can be trusted.

#include "estimate/summary.hpp"
#include "pricing/variables.hpp"

namespace memest {
namespace {

/// A condition is an expression over fields, or a mapping of which every entry holds: `FIELD:
/// WORD...`, or `if: EXPRESSION`.
bool holds(const Value& condition, const Job& job) {
  const auto entry_holds = [&](const auto& entry) {
    if (entry.first == "if") return holds(entry.second, job);
    const std::string word =
        to_text(job.value(static_cast<Field>(variable_named(entry.first, {}))));
    return std::ranges::any_of(split(entry.second.text()),
                               [&](const std::string& each) { return is_same_name(each, word); });
  };
  if (condition.is_map()) return std::ranges::all_of(condition.map(), entry_holds);
  const Expression expression(condition.text(),
                              [](std::string_view name) { return variable_named(name, {}); });
  return expression.evaluate([&](int id) { return read_variable(job, id); }) != 0;
}

bool has_own_formulas(const Engine& engine) {
  const auto binds = [](const Hook& hook) { return !hook.bindings.empty() && !hook.is_bundled(); };
  for (const LayerKind* kind : engine.decoder().pattern().kinds()) {
    for (const DescribedPart& part : kind->parts) {
      if (!part.entry->plugin_path.empty()) return true;
    }
  }
  return !engine.model().spec().formulas.empty() ||
         std::ranges::any_of(engine.model().hooks(), binds);
}

}  // namespace

Bound bound_of(const Estimate& estimate) {
  const auto all_end_with = [&](std::string_view ending) {
    return std::ranges::all_of(estimate.unmodelled,
                               [&](const std::string& note) { return note.ends_with(ending); });
  };
  if (estimate.unmodelled.empty()) return Bound::none;
  if (all_end_with(kSaves)) return Bound::upper;
  return all_end_with(kAdds) ? Bound::lower : Bound::unknown;
}

std::string validation_of(const Engine& engine) {
  const RuntimeData& runtime = engine.model().runtime().data();
  std::vector<std::string> features;
  for (const auto& [feature, condition] : runtime.file["unmeasured"].map()) {
    if (!condition.is_null() && holds(condition, engine.job())) features.push_back(feature);
  }
  if (!engine.earlier_modules().empty()) features.emplace_back("vision tower");
  if (has_own_formulas(engine)) features.emplace_back("plugins or formulas");
  if (!engine.job().census().is_null()) features.emplace_back("census");
  // A runtime without such a list claims no accuracy that a feature could void.
  if (features.empty() || runtime.file["unmeasured"].is_null()) return runtime.validation;
  return fmt::format("no measured run had this job's {}; those are priced by rule alone",
                     join(features));
}

}  // namespace memest
