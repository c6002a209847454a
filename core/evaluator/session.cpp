#include "evaluator/session.hpp"

#include "estimate/partition.hpp"
#include "estimate/summary.hpp"
#include "evaluator/builtins.hpp"
#include "evaluator/log.hpp"
#include "pricing/original_names.hpp"
#include "readers/data/data_files.hpp"
#include "readers/evaluator_file.hpp"
#include "readers/formats.hpp"
#include "readers/rules/rules.hpp"

namespace memest {
namespace {

/// A hook loaded through the API outranks every plugin.
constexpr int kLoadedHookPrecedence = std::numeric_limits<int>::max();

Binding compile(const std::string& id, const std::string& slot, const SlotFormula& formula,
                const Extensions& extensions) {
  const auto* callback = std::get_if<Callback>(&formula);
  Binding binding = callback != nullptr ? parse_target(slot, extensions)
                                        : parse_binding(slot, std::get<std::string>(formula),
                                                        extensions, all_builtins());
  binding.origin = "hook " + id;
  binding.plugin_id = id;
  if (callback != nullptr) binding.formula = CallbackFormula{*callback};
  return binding;
}

Hook compile(const ApiHook& source, const Extensions& extensions) {
  Hook hook{.id = source.id, .precedence = kLoadedHookPrecedence};
  for (const auto& edit : source.customizers) {
    hook.customizers.emplace_back([extensions, edit](JobEditor& editor) {
      Fields fields(editor, extensions);
      edit(fields);
    });
  }
  for (const auto& [slot, formula] : source.formulas)
    hook.bindings.push_back(compile(source.id, slot, formula, extensions));
  for (const auto& [name, formula] : source.overwrites) {
    const OriginalName& original = original_named(name);
    hook.overwrites.emplace_back(
        &original, compile(source.id, info(original.slot()).name, formula, extensions));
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

/// Adds the hook that places `module` as the partition says. A projector follows its encoder.
void add_partition(const Session::Inputs& inputs, const Spec& module, std::vector<Hook>& hooks) {
  if (inputs.partition.empty() || module.job().role() == ModuleRole::projector) return;
  std::vector<std::string> names;
  for (const Spec& each : inputs.spec.modules) {
    if (each.job().role() != ModuleRole::projector) names.push_back(each.module_name);
  }
  const auto index = std::ranges::find(names, module.module_name) - names.begin();
  hooks.push_back(partition_hook(inputs.partition, index, names.size() + 1));
}

}  // namespace

Outcome CallbackFormula::operator()(Call& call) const {
  Context context(call);
  const std::optional<double> result = function(context);
  if (result && *result != 0) call.result(*result);
  return result ? Outcome::done : Outcome::pass;
}

void Session::Inputs::restate() {
  spec = *from_files;
  if (!evaluator_file.empty()) {
    read_evaluator_file(parse_document(read_source(evaluator_file), spec.notes.warnings),
                        evaluator_file, spec);
  }
  begin_options_after(observed, spec);
  for (const auto& [name, value] : options.set) spec.set(name, value, "--set " + printable(name));
  for (const auto& [slot, text] : options.formulas) spec.add_formula(slot, text, "--formula");
  for (const Value::Map& fields : std::exchange(strategies, {})) add_strategy(fields);
}

void Session::Inputs::add_strategy(const Value::Map& fields) {
  spec.begin_options();
  for (const auto& [name, value] : fields) spec.set(name, value, "set_strategy");
  strategies.push_back(fields);
}

Session::Session(EvaluatorOptions options, Value document, Edits edits, Observed observed)
    : plugins_(builtin_registry(), options.hooks_dirs),
      file_edits_(std::move(edits)),
      inputs_{.options = std::move(options),
              .document = std::move(document),
              .spec = Spec(plugins_.registry()),
              .observed = std::move(observed)} {
  read(inputs_);
  start_tracer();
}

const Tracer* Session::start_tracer() {
  const std::string& asked = inputs_.options.trace;
  const std::string& name = asked.empty() ? inputs_.spec.traced : asked;
  tracer_.reset();
  if (name.empty()) return nullptr;
  const std::string label = find_original_name(name) != nullptr ? name + ": " : "";
  tracer_ = {traced_slot(name),
             [this, label](const std::string& text) { write_log(label + text, false); }};
  return &*tracer_;
}

/// Where no formula counts the micro-batches, there is no call to trace but the schedule's.
void Session::trace_schedule(const Engine& engine) const {
  const auto applies = [&](const Binding& binding) {
    return binding.scope.covers({}, nullptr, engine.job());
  };
  if (!tracer_ || tracer_->slot != Slot::micro_factor ||
      std::ranges::any_of(model_->bindings()[Slot::micro_factor], applies))
    return;
  for (const Cell& cell : engine.cells()) {
    tracer_->write(
        fmt::format("schedule.micro_factor in stage {}, chunk {}, by the schedule {}: {}",
                    cell.stage, cell.chunk, engine.job().text(Field::schedule),
                    engine.stages()[cell.stage].schedule->chunk_in_flight[cell.chunk]));
  }
}

std::unique_ptr<Session> Session::with_edits(Edits edits, Value::Map set) const {
  EvaluatorOptions options = inputs_.options;
  options.set = std::move(set);
  options.log_level = 0;
  options.trace.clear();
  auto other = std::make_unique<Session>(std::move(options), inputs_.document, std::move(edits),
                                         inputs_.observed);
  other->inputs_.spec.traced.clear();
  return other;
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
  inputs.from_files = std::make_shared<const Spec>(std::move(spec));
  inputs.edits = {"api"};
  inputs.strategies.clear();
  inputs.partition.clear();
  inputs.restate();
}

void Session::observe(Observed observed, const Value& document) {
  change(
      [&](Inputs& inputs) {
        inputs.observed = std::move(observed);
        if (document.is_null()) return inputs.restate();
        inputs.document = document;
        read(inputs);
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
  if (spec.module_name.empty() &&
      (!edits.customizers.empty() || !edits.formulas.empty() || !edits.overwrites.empty()))
    hooks.emplace_back(compile(edits, extensions)).beats_input = true;
  add_partition(inputs_, spec, hooks);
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
  if (const Check problem = engine->evaluate(model_->stated(), true, start_tracer()))
    model_->raise(*problem);
  trace_schedule(*engine);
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
