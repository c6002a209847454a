#include "estimate/model.hpp"

#include "pricing/builtins.hpp"
#include "pricing/census.hpp"
#include "pricing/variables.hpp"

namespace memest {
namespace {

void check_conflict(const Hook& first, const Hook& second) {
  if (first.precedence != second.precedence || second.beats_input) return;
  for (const Binding& a : first.bindings) {
    for (const Binding& b : second.bindings) {
      if (a.slot != b.slot || !a.scope.overlaps(b.scope)) continue;
      throw PluginError(fmt::format(
          "{} ({}) and {} ({}) both bind {} with equal precedence; remove one, or choose the "
          "winner with --hook",
          first.id, first.path, second.id, second.path, info(a.slot).name));
    }
  }
}

}  // namespace

Expression parse_comm_expr(std::string_view text) {
  const std::vector<std::string> names = {"dp", "tp", "cp", "ep"};
  return {text, [&](std::string_view name) {
            const auto found = std::ranges::find(names, name);
            if (found == names.end()) {
              refuse("unknown name {}{}", in_quotes(name), suggestion_and_list(name, names));
            }
            return static_cast<int>(found - names.begin());
          }};
}

Model::Model(Spec spec, RuntimeProfile runtime, Device device, std::vector<Hook> hooks,
             Extensions extensions, std::vector<Model> modules)
    : spec_(std::move(spec)),
      runtime_(std::move(runtime)),
      device_(device),
      hooks_(std::move(hooks)),
      extensions_(std::move(extensions)),
      stated_(spec_.job()),
      modules_(std::move(modules)) {
  if (spec_.module_name.empty() != (stated_.role() == ModuleRole::decoder)) {
    raise({Field::role, "",
           spec_.module_name.empty()
               ? "the job's own fields are the language model's; put an encoder or a projector "
                 "under modules"
               : fmt::format("module {} needs a role: encoder or projector", spec_.module_name)});
  }
  std::ranges::stable_sort(
      hooks_, {}, [](const Hook& hook) { return std::pair(hook.beats_input, hook.precedence); });
  apply_defaults();
  apply_plugin_settings();
  bind_slots();
}

void Model::apply_defaults() {
  for (const auto& [name, value] : runtime_.defaults.map()) {
    const auto field = static_cast<Field>(variable_named(name, {}));
    if (!stated_.is_stated(field)) stated_.assign(field, value, level::fallback);
  }
  if (device_.capacity > 0 && stated_.level_of(Field::capacity) < stated_.level_of(Field::device)) {
    stated_.store(Field::capacity, device_.capacity, level::derived);
    if (stated_.level_of(Field::capacity_caps_pool) < stated_.level_of(Field::device)) {
      stated_.store(Field::capacity_caps_pool, 0, level::derived);
    }
  }
}

void Model::apply_plugin_settings() {
  for (const Extensions::OwnField& field : extensions_.fields) {
    stated_.plugin_fields.push_back(field.fallback);
    stated_.plugin_field_levels.push_back(level::fallback);
  }
  for (const Setting& setting : spec_.plugin_settings) {
    const std::optional<int> id = find_variable(setting.name, extensions_);
    const std::optional<std::size_t> own = id ? plugin_field_index(*id) : std::nullopt;
    if (!own) {
      std::vector<std::string> names = field_names();
      names.emplace_back("formulas");
      for (const Extensions::OwnField& field : extensions_.fields) names.push_back(field.name);
      const std::string near = suggestion(setting.name, names);
      refuse(
          "{}: unknown field {}{}", setting.place, in_quotes(setting.name),
          near.empty() ? "; `memest fields` lists them. A plugin's field needs that plugin" : near);
    }
    const std::optional<bool> flag = to_flag(setting.value);
    const std::optional<double> number = flag ? Value(*flag).number() : to_number(setting.value);
    if (!number) {
      refuse("{}: {} must be a number, not {}", setting.place, setting.name,
             in_quotes(to_text(setting.value)));
    }
    stated_.plugin_fields[*own] = *number;
    stated_.plugin_field_levels[*own] = setting.level;
  }
}

void Model::bind_slots() {
  Value::Map slots = runtime_.slots;
  if (stated_.role() == ModuleRole::encoder) {
    slots.insert(slots.end(), {{"embedding.activations", "encoder_embedding"},
                               {"output.activations", "encoder_output"}});
  }
  if (stated_.role() == ModuleRole::projector)
    slots.emplace_back("output.activations", "projector_activations");
  for (const auto& [slot, name] : slots) {
    Binding binding = parse_binding(slot, name.text(), extensions_);
    binding.origin = "built-in";
    binding.is_builtin = true;
    bindings_.add(std::move(binding));
  }
  for (auto hook = hooks_.begin(); hook != hooks_.end(); ++hook) {
    std::for_each(hooks_.begin(), hook, [&](const Hook& other) { check_conflict(other, *hook); });
  }
  bind_hooks(false);
  const bool may_have_census =
      stated_.is_set(Field::census) ||
      std::ranges::any_of(hooks_, [](const Hook& hook) { return !hook.customizers.empty(); });
  if (may_have_census) {
    const auto bind = [&](Slot slot, Formula formula) {
      bindings_.add({.slot = slot,
                     .formula = std::move(formula),
                     .target = info(slot).name,
                     .text = "census",
                     .origin = "census"});
    };
    for (const Slot slot :
         {Slot::embedding_activations, Slot::layer_activations, Slot::output_activations})
      bind(slot, census_activations);
    bind(Slot::layer_params, census_parameters);
  }
  bind_formulas(false);
  bind_formulas(true);
  bind_hooks(true);
}

void Model::bind_hooks(bool beats_input) {
  for (const Hook& hook : hooks_) {
    if (hook.beats_input != beats_input) continue;
    for (const Binding& binding : hook.bindings) bindings_.add(binding);
  }
}

void Model::bind_formulas(bool from_options) {
  for (const Setting& formula : spec_.formulas) {
    if ((formula.level >= level::first_option) != from_options) continue;
    try {
      Binding binding = parse_binding(formula.name, formula.value.text(), extensions_);
      binding.origin = formula.place;
      bindings_.add(std::move(binding));
    } catch (const InputError& error) {
      refuse("{}: {}", formula.place, error.what());
    }
  }
}

const CustomSchedule* Model::custom_schedule(std::string_view name) const {
  const CustomSchedule* strongest = nullptr;
  for (const Hook& hook : hooks_) {
    for (const CustomSchedule& schedule : hook.schedules) {
      if (schedule.name == name) strongest = &schedule;
    }
  }
  return strongest;
}

Check Model::check_complete(const Job& job) const {
  std::vector<Field> missing = missing_fields(job);
  for (const auto& [field, remedy] : spec_.needs) {
    const bool given =
        job.is_stated(field) || (field == Field::devices && job.is_stated(Field::dp));
    if (!given && std::ranges::count(missing, field) == 0) missing.push_back(field);
  }
  if (missing.empty()) return {};
  std::vector<std::string> names;
  std::string remedies;
  for (const Field field : missing) {
    const auto need = spec_.needs.find(field);
    names.emplace_back(info(field).name);
    remedies += fmt::format("\n  {}: {}", names.back(),
                            need != spec_.needs.end()
                                ? need->second
                                : fmt::format("state it, or pass --set {}=N", names.back()));
  }
  if (!job.is_stated(Field::layers) && !job.is_stated(Field::hidden) && spec_.needs.empty())
    remedies += "\n  If these files describe no model, name its config.json before them";
  return Problem{missing.front(), "facts are missing",
                 fmt::format("the job lacks {}{}", join(names), remedies)};
}

Check Model::check_names(const Job& job) const {
  const std::string& schedule = job.schedule().text();
  if (!contains(extensions_.schedules, schedule)) {
    return Problem{Field::schedule, "unknown schedule",
                   fmt::format("schedule cannot be {}{}", in_quotes(schedule),
                               suggestion_and_list(schedule, extensions_.schedules))};
  }
  for (const auto& [kind, figures] : job.census().map()) {
    std::vector<std::string> kinds = {"layer", "dense", "moe", "embedding", "output"};
    kinds.insert(kinds.end(), extensions_.kinds.begin(), extensions_.kinds.end());
    if (contains(kinds, kind) || figures["layers"].is_list()) continue;
    return Problem{Field::census, "unknown kind of layer",
                   fmt::format("census has the unknown kind {}{}", in_quotes(kind),
                               suggestion_and_list(kind, kinds))};
  }
  return {};
}

/// A model of unknown structure needs a hook that claims it, or a census of all its layers.
void Model::check_known(const Job& job) const {
  if (spec_.unknown_structure.empty() || (!hooks_.empty() && spec_.misread.empty())) return;
  if (job.census().is_null()) refuse("{}{}", spec_.unknown_structure, spec_.misread);
  for (Count layer = 0; layer < job.layers(); ++layer) {
    const BlockKey key{.measured = job.measured_kind(layer), .moe = job.is_moe_layer(layer)};
    const Value& entry = census_entry(job, key, extensions_);
    if (measured_parameters(entry) == 0)
      refuse("{}. The census has no parameters for layer {}", spec_.unknown_structure, layer);
    if (const std::string mismatch = census_mismatch(job, entry); !mismatch.empty())
      refuse(
          "the census {}, and memest has no formulas for this model type; go back to that, or take "
          "a census of this job",
          mismatch);
  }
}

Check Model::resolve(Job& job, HookChanges& changes) const {
  Check problem = derive(job);
  changes.assign(hooks_.size(), {});
  bool customized = false;
  for (std::size_t index = 0; index < hooks_.size(); ++index) {
    const Hook& hook = hooks_[index];
    Level level = level::hook;
    if (contains(spec_.applied_hooks, hook.id)) level = level::hook_default;
    if (hook.beats_input) level = std::numeric_limits<Level>::max();
    JobEditor editor(job, spec_, level, changes[index]);
    for (const Customizer& customize : hook.customizers) {
      customize(editor);
      customized = true;
    }
  }
  if (customized) problem = derive(job);
  assign_measured_kinds(job);
  if (!problem || job.census().is_null()) check_known(job);
  if (Check lacking = check_complete(job)) return lacking;
  if (!problem) problem = check_names(job);
  return problem ? problem : validate(job);
}

void Model::raise(const Problem& problem) const {
  const std::string& origin = spec_.origin(problem.field);
  const std::string place = origin.empty() ? join(spec_.files) : origin;
  refuse("{}{}{}", place, place.empty() ? "" : ": ", problem.message);
}

}  // namespace memest
