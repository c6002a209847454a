#include "evaluator/session.hpp"

#include "estimate/summary.hpp"
#include "evaluator/builtins.hpp"
#include "evaluator/log.hpp"
#include "readers/catalog.hpp"
#include "readers/formats.hpp"

namespace memest {
namespace {

/// A hook loaded through the API outranks every plugin.
constexpr int kLoadedHookPrecedence = std::numeric_limits<int>::max();

Hook compile(const ApiHook& source, const Extensions& extensions) {
  Hook hook{.id = source.id, .precedence = kLoadedHookPrecedence};
  for (const auto& edit : source.customizers) {
    hook.customizers.emplace_back([extensions, edit](JobEditor& editor) {
      Fields fields(editor, extensions);
      edit(fields);
    });
  }
  for (const auto& [slot, formula] : source.formulas) {
    const auto* callback = std::get_if<Callback>(&formula);
    Binding binding = callback != nullptr
                          ? parse_target(slot, extensions)
                          : parse_binding(slot, std::get<std::string>(formula), extensions);
    binding.origin = "hook " + source.id;
    binding.plugin_id = source.id;
    if (callback != nullptr) {
      binding.formula = [function = *callback](Call& call) {
        Context context(call);
        const std::optional<double> result = function(context);
        if (result && *result != 0) call.result(*result);
        return result ? Outcome::done : Outcome::pass;
      };
    }
    hook.bindings.push_back(std::move(binding));
  }
  return hook;
}

}  // namespace

Session::Session(EvaluatorOptions options, Value document)
    : registry_(builtin_registry()),
      inputs_{
          .options = std::move(options), .document = std::move(document), .spec = Spec(registry_)},
      plugins_(discover_plugins(inputs_.options.hooks_dirs)) {
  read(inputs_);
  if (inputs_.options.trace.empty()) return;
  tracer_ = {slot_named(inputs_.options.trace),
             [this](const std::string& text) { write_log(text, false); }};
}

void Session::read(Inputs& inputs) const {
  const EvaluatorOptions& options = inputs.options;
  const ReadOptions reading{options.format, {options.env, options.script_arguments}};
  Spec spec(registry_);
  for (const std::string& file : options.files) read_file(file, reading, spec);
  if (inputs.document.is_list()) {
    for (const Value& config : inputs.document.list()) {
      config.is_text() ? read_file(config.text(), reading, spec)
                       : read_document(config, "the config", reading, spec);
    }
  } else if (!inputs.document.is_null()) {
    read_document(inputs.document, "the config", reading, spec);
  }
  spec.begin_options();
  for (const auto& [name, value] : options.set) spec.set(name, value, "--set " + printable(name));
  for (const auto& [slot, text] : options.formulas) spec.add_formula(slot, text, "--formula");
  inputs.spec = std::move(spec);
  inputs.edits = {"api"};
}

void Session::forget_results() {
  estimate_.reset();
  engine_.reset();
  model_.reset();
}

void Session::change(const std::function<void(Inputs&)>& edit, const std::function<void()>& check) {
  Inputs before = inputs_;
  try {
    edit(inputs_);
    forget_results();
    check();
  } catch (...) {
    inputs_ = std::move(before);
    forget_results();
    throw;
  }
}

std::vector<Match> Session::matches() const {
  std::vector<std::string> forced = inputs_.options.hooks;
  if (!inputs_.loaded_plugin.empty()) forced.push_back(inputs_.loaded_plugin);
  return match_plugins(plugins_, inputs_.spec.job(), forced, !inputs_.options.no_hooks);
}

void Session::write_log(const std::string& text, bool is_warning) const {
  if (inputs_.options.log) return inputs_.options.log(text, is_warning);
  log(is_warning ? Severity::warning : Severity::progress, text);
}

std::vector<Hook> Session::apply(const std::vector<Match>& matches, const std::string& module,
                                 Extensions& extensions) const {
  std::vector<Hook> hooks;
  for (const Match& match : matches) {
    if (!match.applies) continue;
    if (inputs_.options.log_level >= 2) {
      write_log(fmt::format("applying {}: {}", match.plugin.path, match.reason), false);
    }
    hooks.push_back(instantiate(match.plugin, extensions, inputs_.spec.documents));
  }
  if (const auto loaded = inputs_.loaded_hooks.find(module); loaded != inputs_.loaded_hooks.end())
    hooks.push_back(compile(loaded->second.calls, extensions));
  return hooks;
}

const Model& Session::model() {
  if (model_) return *model_;
  const Spec& spec = inputs_.spec;
  Extensions extensions{.schedules = schedule_names()};
  std::vector<Hook> hooks = apply(matches(), "", extensions);
  if (!inputs_.edits.customizers.empty() || !inputs_.edits.formulas.empty()) {
    hooks.emplace_back(compile(inputs_.edits, extensions)).beats_input = true;
  }
  const RuntimeProfile runtime = load_runtime(spec.job().runtime());
  const Device device = load_device(spec);
  std::vector<Model> modules;
  for (const Spec& module : spec.modules) {
    Extensions own{.schedules = extensions.schedules};
    std::vector<Hook> own_hooks =
        apply(match_plugins(plugins_, module.job(), {}, !inputs_.options.no_hooks),
              module.module_name, own);
    modules.emplace_back(module, runtime, device, std::move(own_hooks), std::move(own));
  }
  model_ = std::make_unique<Model>(spec, runtime, device, std::move(hooks), std::move(extensions),
                                   std::move(modules));
  return *model_;
}

Engine& Session::engine() {
  if (engine_) return *engine_;
  auto engine = std::make_unique<Engine>(model());
  if (const Check problem =
          engine->evaluate(model_->stated(), true, tracer_ ? &*tracer_ : nullptr)) {
    model_->raise(*problem);
  }
  engine_ = std::move(engine);
  return *engine_;
}

const Estimate& Session::estimate() {
  if (estimate_) return *estimate_;
  const Estimate& result = estimate_.emplace(summarize(engine()));
  for (const std::string& warning : result.warnings) warn(warning);
  return result;
}

void Session::warn(const std::string& warning) {
  if (inputs_.options.log_level < 1 || contains(logged_, warning)) return;
  logged_.push_back(warning);
  write_log(warning, true);
}

const StageEstimate& stage_of(const Estimate& estimate, int stage) {
  if (stage < 0 || stage >= std::ssize(estimate.stages)) {
    refuse("there is no stage {}; this job has stages 0 to {}", stage, estimate.stages.size() - 1);
  }
  return estimate.stages[stage];
}

}  // namespace memest
