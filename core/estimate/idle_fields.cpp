// Finds the stated fields that change nothing, by pricing the job without each. No list of what a
// runtime prices is needed, so none can be out of date.

#include "estimate/summary.hpp"

namespace memest {
namespace {

/// Above this many chunks, pricing takes too long to do again for a field that a formula read.
constexpr std::size_t kMostChunksToRetry = 256;

/// The figures that a report is made from.
std::vector<double> figures_of(const Engine& engine) {
  std::vector<double> figures;
  if (engine.job().is_set(Field::device)) figures.push_back(engine.step_seconds());
  if (engine.phases() != nullptr)
    figures.push_back(engine.phases()->cached_sequences().value_or(0));
  for (const StageCost& stage : engine.stages()) {
    figures.insert(figures.end(), {stage.peak(), stage.resident, stage.on_host, stage.required.low,
                                   stage.required.high});
    figures.push_back(stage.schedule->in_flight);
    for (const Phase& phase : stage.phases) figures.push_back(phase.peak);
  }
  for (const Cell& cell : engine.cells()) {
    double saved = 0;
    double parameters = 0;
    for (const PlacedRun& run : engine.runs(cell.stage, cell.chunk)) {
      saved += run.count * run.block->saved;
      for (const Parameter& parameter : run.block->parameters)
        parameters += run.count * parameter.count;
    }
    figures.insert(figures.end(), {saved, parameters});
  }
  return figures;
}

const Job& job_of(const Engine& engine, std::optional<std::size_t> module) {
  return module ? engine.earlier_modules()[*module].job() : engine.job();
}

/// Whether a hook or a default gives a field this value. It is much cheaper than resolving the job.
bool comes_back(const Model& bare, Field field, const Value& value) {
  Job job = bare.stated();
  Resolution resolution;
  return !bare.customize(job, resolution) && job.value(field) == value;
}

/// Whether the job gives the same figures without a field, which then has another value.
bool is_idle(const Engine& engine, Field field, std::optional<std::size_t> module = {}) {
  const Model bare = engine.model().without(field, module);
  try {
    if (!module && comes_back(bare, field, engine.job().value(field))) return false;
    Engine other(bare, engine.schedule_cache());
    if (other.resolve(bare.stated())) return false;
    if (job_of(other, module).value(field) == job_of(engine, module).value(field)) return false;
    if ((other.refusal() == nullptr) != (engine.refusal() == nullptr)) return false;
    return !other.price() && figures_of(other) == figures_of(engine);
  } catch (const Error&) {
    return false;  // something needs the field
  }
}

/// Whether the field is idle only because this runtime lacks a rule that another has.
bool is_priced_elsewhere(const Engine& engine, Field field) {
  for (const std::string& name : engine.job().registry().runtimes.names()) {
    if (name == engine.job().text(Field::runtime)) continue;
    try {
      const Model model = engine.model().under(name, engine.job());
      Engine other(model, engine.schedule_cache());
      if (!other.evaluate(model.stated(), true) &&
          other.decoder().record().fields_read[index_of(field)] && !is_idle(other, field))
        return true;
    } catch (const Error&) {
      continue;
    }
  }
  return false;
}

/// These say what the job is, or cannot be without effect.
bool is_exempt(Field field) {
  constexpr std::array fields = {Field::name,   Field::model_type, Field::runtime, Field::role,
                                 Field::layers, Field::hidden,     Field::vocab,   Field::devices,
                                 Field::dp,     Field::census};
  const Group group = info(field).group;
  return group == Group::batch || group == Group::device || std::ranges::count(fields, field) > 0;
}

/// A fact of the model or of its training, and not a knob of one framework's kernels.
bool is_portable(Field field) {
  const Group group = info(field).group;
  return group == Group::model || group == Group::experts || group == Group::training;
}

bool is_listed(const Notes& notes, const std::string& name) {
  const auto is_about = [&](const std::string& note) { return note.starts_with(name + " "); };
  const auto mentions = [&](const std::string& note) {
    return contains(split(note, " :;,"), name);
  };
  return std::ranges::any_of(notes.unmodelled, is_about) ||
         std::ranges::any_of(notes.warnings, mentions);
}

void note_idle_in(const Engine& engine, std::optional<std::size_t> index, Notes& notes) {
  const Module& module = index ? engine.earlier_modules()[*index] : engine.decoder();
  const Spec& spec = module.model().spec();
  const Job& stated = module.model().stated();
  const Job& job = module.job();
  static const Job defaults;
  for (const Field field : all_fields()) {
    if (!stated.is_stated(field)) continue;
    const bool is_typed = spec.is_typed(field);
    const std::string name = (index ? spec.module_name + "." : "") + info(field).name;
    const auto setting = [&] { return fmt::format("{} = {}", name, to_text(stated.value(field))); };
    if (index && is_typed && is_inherited(stated, field) &&
        job.value(field) != stated.value(field)) {
      notes.warnings.push_back(setting() + " changes nothing: a module takes the language model's");
      continue;
    }
    const bool was_read = module.record().fields_read[index_of(field)];
    const bool may_be_unpriced = !index && !was_read && is_portable(field) &&
                                 std::ranges::count(job.runtime().data().costless, field) == 0 &&
                                 (info(field).group != Group::experts || job.has_experts());
    const bool is_cheap = !was_read || engine.cells().size() <= kMostChunksToRetry;
    if (!(may_be_unpriced || (is_typed && is_cheap)) || is_exempt(field) ||
        job.value(field) == defaults.value(field) || is_listed(notes, name) ||
        !is_idle(engine, field, index)) {
      continue;
    }
    if (may_be_unpriced && is_priced_elsewhere(engine, field)) {
      notes.unmodelled.push_back(fmt::format("{}: the runtime {} has no rule for it", setting(),
                                             job.text(Field::runtime)));
    } else if (is_typed) {
      notes.warnings.push_back(setting() + " changes nothing in this job");
    }
  }
}

}  // namespace

void note_idle_fields(const Engine& engine, Notes& notes) {
  // A user's own code may read any field, and expects to run once for each estimate.
  const auto is_users = [](const Hook& hook) { return hook.path.empty(); };
  if (std::ranges::any_of(engine.model().hooks(), is_users)) return;
  for (std::size_t index = 0; index < engine.earlier_modules().size(); ++index)
    note_idle_in(engine, index, notes);
  note_idle_in(engine, {}, notes);
}

}  // namespace memest
