#include "evaluator/session.hpp"

#include "estimate/summary.hpp"
#include "evaluator/builtins.hpp"
#include "evaluator/log.hpp"
#include "readers/data/data_files.hpp"
#include "readers/formats.hpp"
#include "readers/rules/rules.hpp"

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
    Binding binding = callback != nullptr ? parse_target(slot, extensions)
                                          : parse_binding(slot, std::get<std::string>(formula),
                                                          extensions, all_builtins());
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

/// The limits have the options' level, so that only an option for the same field beats them.
void begin_options_after(const Observed& observed, Spec& spec) {
  const auto state = [&](const Value::Map& fields) {
    for (const auto& [name, value] : fields)
      spec.set(find_field(name).value_or(Field::name), value, observed.source);
  };
  if (!observed.implied.empty()) spec.begin_file();
  state(observed.implied);
  spec.begin_options();
  state(observed.limits);
  std::ranges::copy(observed.notes.assumptions, std::back_inserter(spec.notes.assumptions));
  std::ranges::copy(observed.notes.warnings, std::back_inserter(spec.notes.warnings));
}

Device as_observed(Device device, const Observed& observed) {
  device.context = observed.context.value_or(device.context);
  device.communicator = observed.communicator.value_or(device.communicator);
  if (observed.pool_slack) device.pool_slack = observed.pool_slack;
  return device;
}

}  // namespace

Session::Session(EvaluatorOptions options, Value document, Edits edits, Observed observed)
    : plugins_(builtin_registry(), options.hooks_dirs),
      file_edits_(std::move(edits)),
      inputs_{.options = std::move(options),
              .document = std::move(document),
              .spec = Spec(plugins_.registry()),
              .observed = std::move(observed)} {
  read(inputs_);
  if (inputs_.options.trace.empty()) return;
  tracer_ = {slot_named(inputs_.options.trace),
             [this](const std::string& text) { write_log(text, false); }};
}

std::unique_ptr<Session> Session::with_edits(Edits edits, Value::Map set) const {
  EvaluatorOptions options = inputs_.options;
  options.set = std::move(set);
  options.log_level = 0;
  options.trace.clear();
  return std::make_unique<Session>(std::move(options), inputs_.document, std::move(edits),
                                   inputs_.observed);
}

void Session::read(Inputs& inputs) const {
  const EvaluatorOptions& options = inputs.options;
  const ReadOptions reading{options.format, {options.env, options.script_arguments}, file_edits_};
  Spec spec(plugins_.registry());
  for (const auto& [name, value] : options.set) spec.foresee(name, value);
  Value::List given(options.files.begin(), options.files.end());
  for (const Value& config : one_or_many(inputs.document)) given.push_back(config);
  read_inputs(given, reading, spec);
  if (!options.script_arguments.empty() && !spec.took_arguments) {
    spec.notes.unmodelled.push_back(
        fmt::format("the words after -- ({}): no input here takes any; use --set FIELD=VALUE",
                    printable(join(options.script_arguments, " "))));
  }
  begin_options_after(inputs.observed, spec);
  for (const auto& [name, value] : options.set) spec.set(name, value, "--set " + printable(name));
  for (const auto& [slot, text] : options.formulas) spec.add_formula(slot, text, "--formula");
  inputs.spec = std::move(spec);
  inputs.edits = {"api"};
}

void Session::observe(Observed observed, const Value& document) {
  change(
      [&](Inputs& inputs) {
        const ApiHook edits = inputs.edits;
        inputs.observed = std::move(observed);
        if (!document.is_null()) inputs.document = document;
        read(inputs);
        inputs.edits = edits;
      },
      [&] { engine(); });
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

Wanted Session::wanted(const Device& device) const {
  const Job& job = inputs_.spec.job();
  Wanted wanted{inputs_.options.hooks, !inputs_.options.no_hooks};
  if (!inputs_.loaded_plugin.empty()) wanted.forced.push_back(inputs_.loaded_plugin);
  for (const std::string& id : job.runtime().data().hooks)
    wanted.listed[id] = "the runtime " + job.text(Field::runtime);
  for (const std::string& id : device.hooks)
    wanted.listed[id] = "the device " + printable(job.text(Field::device));
  return wanted;
}

std::vector<Match> Session::matches() const {
  return plugins_.match(inputs_.spec, wanted(load_device(inputs_.spec)));
}

void Session::write_log(const std::string& text, bool is_warning) const {
  if (inputs_.options.log) return inputs_.options.log(text, is_warning);
  log(is_warning ? Severity::warning : Severity::progress, text);
}

std::vector<Hook> Session::plugin_hooks(const Spec& spec, const Wanted& wanted) {
  std::vector<Hook> hooks;
  for (const Match& match : plugins_.match(spec, wanted)) {
    if (!match.applies) continue;
    if (inputs_.options.log_level >= 2) {
      write_log(fmt::format("applying {}: {}", match.plugin.path, match.reason), false);
    }
    hooks.push_back(plugins_.hook_of(match));
  }
  return hooks;
}

Model Session::model_of(const Spec& spec, const Device& device, std::vector<Hook> hooks,
                        std::vector<Model> modules) const {
  Extensions extensions = plugins_.extensions_with(hooks);
  for (const auto& kind : spec.job().layer_kinds().map()) extensions.kinds.push_back({kind.first});
  if (const auto loaded = inputs_.loaded_hooks.find(spec.module_name);
      loaded != inputs_.loaded_hooks.end())
    hooks.push_back(compile(loaded->second.calls, extensions));
  const ApiHook& edits = inputs_.edits;
  if (spec.module_name.empty() && (!edits.customizers.empty() || !edits.formulas.empty()))
    hooks.emplace_back(compile(edits, extensions)).beats_input = true;
  return {spec, device, std::move(hooks), std::move(extensions), std::move(modules)};
}

const Model& Session::model() {
  if (model_) return *model_;
  const Spec& spec = inputs_.spec;
  plugins_.set_documents(spec.documents);
  const Device device = as_observed(load_device(spec), inputs_.observed);
  const Wanted choice = wanted(device);
  // All plugins are created first, so that each model knows all their fields.
  std::vector<Hook> hooks = plugin_hooks(spec, choice);
  std::vector<std::vector<Hook>> module_hooks;
  module_hooks.reserve(spec.modules.size());
  for (const Spec& module : spec.modules) module_hooks.push_back(plugin_hooks(module, choice));
  std::vector<Model> modules;
  for (std::size_t index = 0; index < spec.modules.size(); ++index) {
    Spec module = spec.modules[index];
    module.take_runtime(spec);
    modules.push_back(model_of(module, device, std::move(module_hooks[index]), {}));
  }
  model_ = std::make_unique<Model>(model_of(spec, device, std::move(hooks), std::move(modules)));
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
