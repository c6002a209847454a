// A resolved job, as a job file that gives the same result.

#include "estimate/summary.hpp"

namespace memest {
namespace {

void replace(Value::Map& entries, const std::string& key, const Value& value) {
  std::erase_if(entries, [&](const auto& entry) { return entry.first == key; });
  entries.emplace_back(key, value);
}

Value formulas_document(const Spec& spec) {
  Value::Map formulas;
  for (const Setting& formula : spec.formulas) replace(formulas, formula.name, formula.value);
  return formulas;
}

/// Only what each module states: the rest follows from the language model and the hooks.
Value modules_document(const Spec& spec) {
  Value::Map modules;
  for (const Spec& module : spec.modules) {
    Value::Map fields;
    for (const Field field : all_fields()) {
      if (module.job().is_stated(field))
        fields.emplace_back(info(field).name, module.job().value(field));
    }
    for (const Setting& setting : module.plugin_settings)
      if (setting.level != level::unset) replace(fields, setting.name, setting.value);
    fields.emplace_back("formulas", formulas_document(module));
    modules.emplace_back(module.module_name, fields);
  }
  return modules;
}

}  // namespace

Value job_document(const Engine& engine, const std::vector<std::string>& unmodelled) {
  const Job& job = engine.job();
  const Model& model = engine.model();
  Value::Map document = {{"memest", 1}};
  Value::List derived;
  for (const Field field : all_fields()) {
    const bool follows =
        job.level_of(field) == level::derived || (field == Field::vpp && !job.is_stated(field));
    if (follows && info(field).group != Group::device) derived.emplace_back(info(field).name);
    Value value = job.value(field);
    if (field == Field::layers_per_chunk) value = to_grid(job, engine.cells(), &Cell::layers);
    if (field == Field::mtp_per_chunk) value = to_grid(job, engine.cells(), &Cell::mtp_layers);
    if (field == Field::comm_expr && value.is_null()) value = kDefaultCommExpr;
    if (field == Field::seq_split) value = seq_chunks(job);
    document.emplace_back(info(field).name, value);
  }
  for (std::size_t index = 0; index < job.plugin_fields.size(); ++index) {
    const Extensions::OwnField& field = model.extensions().fields[index];
    const bool is_stated = job.plugin_fields[index].level >= level::first_file;
    if (!is_in_use(field, engine.decoder()) && !is_stated) continue;
    replace(document, field.name, job.plugin_fields[index].value);
    std::erase(derived, Value(field.name));
  }
  std::vector<std::string> hooks = model.spec().applied_hooks;
  for (const Hook& hook : model.hooks()) {
    if (!hook.beats_input) add_once(hooks, hook.id);
  }
  document.emplace_back("formulas", formulas_document(model.spec()));
  document.emplace_back("modules", modules_document(model.spec()));
  document.emplace_back("derived", derived);
  document.emplace_back("applied_hooks", Value::list_of(hooks));
  Value::Map config = engine.decoder().record().config_read;
  for (const Module& module : engine.earlier_modules()) {
    for (const auto& [path, value] : module.record().config_read) replace(config, path, value);
  }
  if (!config.empty()) document.emplace_back("config_read", config);
  document.emplace_back("unmodelled", Value::list_of(unmodelled));
  return document;
}

}  // namespace memest
