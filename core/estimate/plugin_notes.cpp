// What a result has to say about its plugins.

#include "estimate/summary.hpp"
#include "pricing/optimizer.hpp"

namespace memest {
namespace {

void check_defaults_agree(const Module& module) {
  const std::vector<Extensions::OwnField>& fields = module.model().extensions().fields;
  for (auto one = fields.begin(); one != fields.end(); ++one) {
    for (auto other = fields.begin(); other != one; ++other) {
      if (one->name != other->name || one->fallback == other->fallback) continue;
      if (!is_in_use(*one, module) || !is_in_use(*other, module)) continue;
      throw PluginError(
          fmt::format("{} and {} both declare the field {}, with the defaults {} and {}; remove "
                      "one, or rename its field",
                      other->plugin_path, one->plugin_path, one->name, to_text(other->fallback),
                      to_text(one->fallback)));
    }
  }
}

void note_fields_without_plugin(const Module& module, Notes& notes) {
  const std::vector<Extensions::OwnField>& fields = module.model().extensions().fields;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Extensions::OwnField& field = fields[index];
    const Job::OwnValue& own = module.job().plugin_fields[index];
    const auto prices_it = [&](const Extensions::OwnField& twin) {
      return twin.name == field.name && is_in_use(twin, module);
    };
    if (own.level < level::first_file || own.value == field.fallback ||
        std::ranges::any_of(fields, prices_it))
      continue;
    add_once(notes.unmodelled,
             fmt::format("{} = {}: only the plugin {} prices it, which does not apply to this job",
                         field.name, to_text(own.value), field.plugin));
  }
}

/// The settings that need to know each matrix.
std::vector<std::string> needs_of_shapes(const Job& job) {
  std::vector<std::string> needs;
  if (job.lora_rank() > 0) needs.emplace_back("lora_rank");
  if (job.quantize() != Quantization::none) needs.emplace_back("quantize");
  if (job.fp8() != Fp8::none) needs.emplace_back("fp8");
  if (job.optimizer().depends_on_shapes()) needs.push_back(job.text(Field::optimizer));
  return needs;
}

void note_plain_counts(const Engine& engine, Notes& notes) {
  for (const Cell& cell : engine.cells()) {
    for (const PlacedRun& run : engine.runs(cell.stage, cell.chunk)) {
      for (const Parameter& parameter : run.block->parameters) {
        if (parameter.kind != Parameter::Kind::count || parameter.split == Split::replicated ||
            run.block->key.role != Role::layer)
          continue;
        for (const std::string& need : needs_of_shapes(run.module->job())) {
          add_once(notes.unmodelled,
                   fmt::format("{}: it does not reach {}, a count of parameters without a shape",
                               need, in_quotes(parameter.name)));
        }
      }
    }
  }
}

/// Only `--set name=` can bring a bundled model's sizes to a file that is about another model.
void note_label(const Module& module, Notes& notes) {
  if (module.job().level_of(Field::name) < level::first_option) return;
  const std::vector<Hook>& hooks = module.model().hooks();
  for (std::size_t index = 0; index < hooks.size(); ++index) {
    const ChangedFields& changed = module.hook_changes()[index];
    const bool reshapes =
        changed[index_of(Field::experts)] || changed[index_of(Field::kv_lora_rank)];
    if (!reshapes || !hooks[index].is_bundled() || !module.job().model_type().is_null()) continue;
    notes.warnings.push_back(fmt::format(
        "the name {} brings the plugin {}, which changes the model; if it is only a label, pass "
        "--no-hooks",
        in_quotes(module.job().name().text()), hooks[index].id));
  }
}

/// A formula for attention is bound to the built-in part's slots, which a plugin's part lacks.
void note_unreached_attention(const Module& module, Notes& notes) {
  for (const Binding& binding : module.model().bindings()[Slot::attn_score]) {
    if (binding.is_builtin || binding.forwards() || binding.scope.names_layers()) continue;
    for (const LayerKind* kind : module.pattern().kinds()) {
      for (const DescribedPart& described : kind->parts) {
        if (described.part->slots != Part::Slots::part ||
            described.find(Operation::Type::attention) == nullptr)
          continue;
        add_once(notes.unmodelled,
                 fmt::format("attn.score from {}: it does not reach the attention of the part {}",
                             binding.origin, in_quotes(described.entry->name)));
      }
    }
  }
}

void note_module(const Module& module, Notes& notes) {
  check_defaults_agree(module);
  for (const auto list : {&Notes::assumptions, &Notes::unmodelled, &Notes::warnings}) {
    for (const std::string& note : module.record().notes.*list) add_once(notes.*list, note);
  }
  note_fields_without_plugin(module, notes);
  note_label(module, notes);
  note_unreached_attention(module, notes);
}

}  // namespace

bool is_in_use(const Extensions::OwnField& field, const Module& module) {
  if (!field.is_always_known || field.applies) return field.applies;
  for (const LayerKind* kind : module.pattern().kinds()) {
    for (const DescribedPart& part : kind->parts) {
      if (part.entry->plugin_path == field.plugin_path) return true;
    }
  }
  return module.job().schedule().plugin_path == field.plugin_path;
}

void note_plugins(const Engine& engine, Notes& notes) {
  const Model& model = engine.model();
  for (const Module& module : engine.earlier_modules()) note_module(module, notes);
  note_module(engine.decoder(), notes);
  note_plain_counts(engine, notes);
  for (const std::string& id : model.spec().applied_hooks) {
    if (std::ranges::count(model.hooks(), id, &Hook::id) > 0) continue;
    notes.warnings.push_back(
        fmt::format("this job was saved with the plugin {}, which is not applied now; pass "
                    "--hooks-dir or --hook",
                    in_quotes(id)));
  }
}

}  // namespace memest
