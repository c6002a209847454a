#include "estimate/model.hpp"

#include "estimate/precedence.hpp"
#include "pricing/census.hpp"
#include "pricing/variables.hpp"

namespace memest {
namespace {

/// The fields that a job needs and this one lacks.
std::vector<Field> missing_fields(const Job& job, const Pattern& pattern) {
  const bool has_layers = job.role() != ModuleRole::projector;
  std::vector<Field> missing;
  const auto need = [&](Field field, bool is_needed) {
    if (is_needed && !job.is_set(field)) missing.push_back(field);
  };
  need(Field::layers, has_layers);
  need(Field::hidden, true);
  need(Field::heads, pattern.lacks(Field::heads));
  need(Field::vocab, job.role() == ModuleRole::decoder);
  need(Field::seq, has_layers);
  need(Field::ffn, pattern.lacks(Field::ffn) || pattern.lacks(Field::moe_ffn));
  return missing;
}

/// Returns whether the field changed.
bool apply(const Follower& follower, Job& job) {
  const Field field = follower.field;
  const Level level = job.level_of(field);
  if (level > follower.level) return false;
  const Value value = follower.rule(job);
  if (value.is_null()) return false;
  if (is_tree(field)) {
    if (level == follower.level && value == job.value(field)) return false;
    job.assign(field, value, follower.level);
  } else {
    if (level == follower.level && value.number() == job.number(field)) return false;
    job.store(field, value.number(), follower.level);
  }
  return true;
}

}  // namespace

Model::Model(Spec spec, Device device, std::vector<Hook> hooks, Extensions extensions,
             std::vector<Model> modules)
    : spec_(std::move(spec)),
      device_(std::move(device)),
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
  if (!spec_.missing_model.empty() && !stated_.is_set(Field::layers))
    refuse("{}", spec_.missing_model);
  std::ranges::stable_sort(
      hooks_, {}, [](const Hook& hook) { return std::pair(hook.beats_input, hook.precedence); });
  apply_plugin_settings();
  apply_defaults();
  bindings_ = std::make_shared<const Bindings>(bind_slots(spec_, hooks_, extensions_));
}

Model Model::without(Field field, std::optional<std::size_t> module) const {
  Model bare = *this;
  if (module) {
    bare.modules_[*module] = modules_[*module].without(field);
    return bare;
  }
  bare.stated_.reset(field);
  std::erase_if(bare.spec_.followers, [&](const Follower& each) { return each.field == field; });
  if (const Value& usual = runtime().data().defaults[info(field).name]; !usual.is_null())
    bare.stated_.assign(field, usual, level::fallback);
  return bare;
}

Model Model::under(const std::string& runtime, const Job& resolved) const {
  Spec spec = spec_;
  spec.begin_options();
  spec.set(Field::runtime, runtime, "");
  Model other(std::move(spec), device_, hooks_, extensions_);
  for (const Field field : all_fields()) {
    if (!is_tree(field) && resolved.level_of(field) == level::fallback)
      other.stated_.copy(field, resolved, level::fallback);
  }
  return other;
}

void Model::apply_defaults() {
  // A plugin may have added the schedule since it was named.
  stated_.assign(Field::schedule, stated_.value(Field::schedule),
                 stated_.level_of(Field::schedule));
  for (const auto& [name, value] : runtime().data().defaults.map()) {
    const auto field = static_cast<Field>(variable_named(name, {}));
    try {
      if (!stated_.is_stated(field)) stated_.assign(field, value, level::fallback);
    } catch (const InputError& error) {
      refuse("{}: {}", value.place(), error.what());
    }
  }
  if (stated_.is_set(Field::device) && !device_.name.empty())
    stated_.store_tree(Field::device, device_.name, stated_.level_of(Field::device));
  if (device_.capacity > 0 && stated_.level_of(Field::capacity) < stated_.level_of(Field::device)) {
    stated_.store(Field::capacity, device_.capacity, level::derived);
    if (stated_.level_of(Field::capacity_caps_pool) < stated_.level_of(Field::device)) {
      stated_.store(Field::capacity_caps_pool, 0, level::derived);
    }
  }
}

void Model::apply_plugin_settings() {
  std::vector<Job::OwnValue> values;
  values.reserve(extensions_.fields.size());
  for (const Extensions::OwnField& field : extensions_.fields)
    values.push_back({field.fallback, level::fallback});
  for (const Setting& setting : spec_.plugin_settings) {
    const std::optional<int> id = find_variable(setting.name, extensions_);
    const bool is_plugins = id && plugin_field_index(*id);
    if (!is_plugins && !find_field(setting.name)) refuse_unknown(setting);
    spec_.settle(setting, is_plugins);
    for (std::size_t index = 0; is_plugins && index < values.size(); ++index) {
      const Extensions::OwnField& field = extensions_.fields[index];
      if (field.name != fold_key(setting.name) || !field.is_known() ||
          setting.level < values[index].level)
        continue;
      try {
        values[index] = {
            setting.value.is_null() ? field.fallback : checked_for(field, setting.value),
            setting.level};
      } catch (const InputError& error) {
        refuse("{}: {}", setting.place, error.what());
      }
    }
  }
  stated_ = spec_.job();
  stated_.plugin_fields = std::move(values);
}

void Model::refuse_unknown(const Setting& setting) const {
  std::vector<std::string> names = field_names();
  names.emplace_back("formulas");
  for (const Extensions::OwnField& field : extensions_.fields) {
    if (field.is_known()) names.push_back(field.name);
  }
  const std::string near = suggestion(setting.name, names);
  refuse("{}: unknown field {}{}", setting.place, in_quotes(setting.name),
         near.empty() ? "; `memest fields` lists them. A plugin's field needs that plugin" : near);
}

Check Model::check_complete(const Job& job, const Pattern& pattern) const {
  std::vector<Field> missing = missing_fields(job, pattern);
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

Check Model::check_names(const Job& job, const Pattern& pattern) const {
  const std::string& name = job.text(Field::schedule);
  // A formula for its micro-batches makes a new name a schedule. A module takes the job's.
  const auto defines_it = [&](const Binding& binding) { return binding.scope.schedule == name; };
  if (!job.knows_schedule() && spec_.module_name.empty() &&
      std::ranges::none_of(bindings()[Slot::micro_factor], defines_it)) {
    return Problem{Field::schedule, "unknown schedule",
                   fmt::format("schedule cannot be {}{}", in_quotes(name),
                               suggestion_and_list(name, job.registry().schedules.names()))};
  }
  for (const auto& [kind, figures] : job.census().map()) {
    std::vector<std::string> kinds = {"layer", "dense", "moe", "embedding", "output"};
    for (const Extensions::OwnKind& own : extensions_.kinds) add_once(kinds, own.name);
    for (const LayerKind* used : pattern.kinds()) {
      if (!used->name.empty()) add_once(kinds, std::string(used->name));
    }
    if (contains(kinds, kind) || figures["layers"].is_list()) continue;
    return Problem{Field::census, "unknown kind of layer",
                   fmt::format("census has the unknown kind {}{}", in_quotes(kind),
                               suggestion_and_list(kind, kinds))};
  }
  return {};
}

/// A model of unknown structure needs a plugin that lists it, or a census of all its layers.
void Model::check_known(const Job& job, const Pattern& pattern) const {
  if (spec_.unknown_structure.empty()) return;
  if (std::ranges::any_of(hooks_, &Hook::lists_model) && spec_.misread.empty()) return;
  if (job.census().is_null()) refuse("{}{}", spec_.unknown_structure, spec_.misread);
  for (int layer = 0; layer < job.layers(); ++layer) {
    const BlockKey key{.kind = &pattern.kind_of(layer), .measured = job.measured_kind(layer)};
    const Value& entry = census_entry(job, key);
    if (measured_parameters(entry) == 0)
      refuse("{}. The census has no parameters for layer {}", spec_.unknown_structure, layer);
    if (const std::string mismatch = census_mismatch(job, entry); !mismatch.empty())
      refuse(
          "the census {}, and memest has no formulas for this model type; go back to that, or take "
          "a census of this job",
          mismatch);
  }
}

Check Model::derive(Job& job) const {
  Check problem = job.runtime().derive(job);
  bool changed = false;
  for (const Follower& follower : spec_.followers) changed = apply(follower, job) || changed;
  return changed ? job.runtime().derive(job) : problem;
}

Check Model::customize(Job& job, Resolution& resolution) const {
  Check problem = derive(job);
  resolution.changes.assign(hooks_.size(), {});
  resolution.refusal = nullptr;
  resolution.read_strategy = false;
  resolution.layer_edits.clear();
  resolution.ends.reset();
  bool customized = false;
  std::exception_ptr rejection;
  for (std::size_t index = 0; index < hooks_.size(); ++index) {
    const Hook& hook = hooks_[index];
    Level level = level::hook;
    if (contains(spec_.applied_hooks, hook.id)) level = level::hook_default;
    if (hook.beats_input) level = std::numeric_limits<Level>::max();
    JobEditor editor(job, extensions_, level, resolution, index);
    const bool earlier_read_strategy = resolution.read_strategy;
    for (const Customizer& customizer : hook.customizers) {
      customized = true;
      try {
        customizer(editor);
      } catch (const Rejection&) {
        if (!rejection) rejection = std::current_exception();
      }
    }
    if (hook.is_bundled()) resolution.read_strategy = earlier_read_strategy;
  }
  if (customized) problem = derive(job);
  if (rejection) std::rethrow_exception(rejection);
  return problem;
}

Check Model::resolve(Job& job, Resolution& resolution, Pattern& pattern, bool traces) const {
  Check problem = customize(job, resolution);
  assign_measured_kinds(job);
  if (!problem && !resolution.layer_edits.empty())
    problem = apply_layer_edits(job, resolution, extensions_);
  if (Check unknown = pattern.lay_out(job)) return problem ? problem : unknown;
  if (!problem || job.census().is_null()) check_known(job, pattern);
  if (Check lacking = check_complete(job, pattern)) return lacking;
  if (!problem) problem = check_names(job, pattern);
  if (!problem) problem = validate(job);
  return problem ? problem : pattern.describe(resolution.record, traces);
}

void Model::raise(const Problem& problem) const {
  const std::string& origin = spec_.origin(problem.field);
  const std::string place = origin.empty() ? join(spec_.files) : origin;
  refuse("{}{}{}", place, place.empty() ? "" : ": ", problem.message);
}

}  // namespace memest
