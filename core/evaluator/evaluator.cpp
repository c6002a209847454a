#include "memest/evaluator.hpp"

#include "estimate/summary.hpp"
#include "evaluator/log.hpp"
#include "evaluator/session.hpp"
#include "pricing/variables.hpp"

namespace memest {
namespace {

ApiHook& edited_hook(const Session& session, Session::Inputs& inputs) {
  return session.recording ? inputs.loaded_hooks[*session.recording].calls : inputs.edits;
}

void refuse_inside_hook(const Session& session, const char* method) {
  if (session.recording) refuse("a hook may not call {}; call it on the evaluator itself", method);
}

/// The customizer of `set_passes`. It has a type so that `import_eval_yaml` can find it.
struct Passes {
  std::optional<bool> vpp_less_mem;
  std::optional<bool> swap_os;
  std::optional<double> dropless_tok_factor;

  void operator()(Fields& fields) const {
    if (vpp_less_mem) fields.set("vpp_less_mem", *vpp_less_mem);
    if (swap_os) fields.set("offload_optimizer", *swap_os);
    if (dropless_tok_factor) fields.set("dropless_tok_factor", *dropless_tok_factor);
  }
};

/// Changes the inputs, and runs the loaded hooks again on the result.
void change_and_rerun_hook(Evaluator& evaluator, const char* method,
                           const std::function<void(Session::Inputs&)>& edit, bool must_evaluate) {
  Session& session = session_of(evaluator);
  refuse_inside_hook(session, method);
  const auto forget_hook_calls = [&](Session::Inputs& inputs) {
    edit(inputs);
    for (auto& [module, hook] : inputs.loaded_hooks) hook.calls = {hook.calls.id};
  };
  session.change(forget_hook_calls, [&] {
    for (const auto& [module, hook] : std::map(session.inputs().loaded_hooks)) {
      session.recording = module;
      const std::unique_ptr<Session, void (*)(Session*)> stop(
          &session, [](Session* stopped) { stopped->recording.reset(); });
      hook.run(evaluator);
    }
    session.model();
    if (must_evaluate) session.engine();
  });
}

std::vector<Bytes> distinct_figures(Session& session, LayerType type, int stage,
                                    Bytes LayerEstimate::*figure) {
  stage_of(session.estimate(), stage);
  Engine& engine = session.engine();
  const Recompute mode = recompute_of(type);
  std::vector<Bytes> figures;
  for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
    for (const PlacedRun& run : engine.runs(stage, chunk)) {
      const PricedBlock& block = run.module->price_as(run, mode);
      if (layer_type_of(block.key) != type) continue;
      const Bytes bytes = describe_block(block, run).*figure;
      if (std::ranges::count(figures, bytes) == 0) figures.push_back(bytes);
    }
  }
  return figures;
}

}  // namespace

Evaluator::Evaluator(EvaluatorOptions options) : Evaluator(std::move(options), Value()) {}
Evaluator::Evaluator(const std::string& file) : Evaluator(EvaluatorOptions{.files = {file}}) {}
Evaluator::Evaluator(EvaluatorOptions options, const Value& document)
    : session_(std::make_unique<Session>(std::move(options), document)) {}
Evaluator::Evaluator(Evaluator&& other) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&& other) noexcept = default;
Evaluator::~Evaluator() = default;

Session& session_of(Evaluator& evaluator) { return *evaluator.session_; }

const Estimate& Evaluator::estimate() {
  const Estimate& result = session_->estimate();
  const std::string warning =
      forgotten_unit_warning("capacity", static_cast<double>(result.capacity.value_or(0)));
  if (!warning.empty()) session_->warn(warning);
  return result;
}

bool Evaluator::mem_fit(Bytes bytes, Bytes tolerance, Bytes margin) {
  const std::optional<Bytes> capacity = get_max_device_memory();
  if (!capacity) refuse("no capacity is known to fit in; pass --device or --set capacity=80GB");
  return bytes <= *capacity - margin + std::max<Bytes>(tolerance, 0);
}

Bytes Evaluator::static_mem_stage(int stage) { return stage_of(estimate(), stage).static_bytes; }
Bytes Evaluator::dynamic_mem_stage(int stage) { return stage_of(estimate(), stage).dynamic_bytes; }
const std::vector<LayerEstimate>& Evaluator::logs_mem_stage(int stage) {
  return stage_of(estimate(), stage).layer_log;
}

std::vector<Bytes> Evaluator::static_mem_layer(LayerType type, int stage) {
  return distinct_figures(*session_, type, stage, &LayerEstimate::static_bytes);
}
std::vector<Bytes> Evaluator::dynamic_mem_layer(LayerType type, int stage) {
  return distinct_figures(*session_, type, stage, &LayerEstimate::dynamic_bytes);
}

std::vector<StageInsight> Evaluator::estimate_peak_insight() {
  std::vector<StageInsight> insights;
  for (const StageEstimate& stage : estimate().stages) {
    insights.push_back({stage.static_bytes, stage.dynamic_bytes, stage.breakdown});
  }
  return insights;
}

Value Evaluator::estimate_layer_memory() { return describe_layers(session_->engine()); }

Value Evaluator::estimate_layer_memory(int ppb_format, const std::string& device) {
  if (ppb_format != 1 && ppb_format != 2) refuse("ppb_format is 1 or 2, not {}", ppb_format);
  if (device.empty()) return describe_layers(session_->engine(), ppb_format);
  const Session::Inputs before = session_->inputs();
  Value description;
  session_->change(
      [&](Session::Inputs& inputs) {
        inputs.add_strategy({{"device", device}});
      },
      [&] { description = describe_layers(session_->engine(), ppb_format); });
  session_->change([&](Session::Inputs& inputs) { inputs = before; }, [] {});
  return description;
}

std::vector<std::vector<int>> Evaluator::all_stage_micro_factors() {
  std::vector<std::vector<int>> counts;
  for (const StageCost& stage : session_->engine().stages())
    counts.push_back(stage.schedule->chunk_in_flight);
  return counts;
}

Value Evaluator::get(std::string_view name) {
  const Engine& engine = session_->engine();
  const Module* owner = &engine.decoder();
  for (const Module& module : engine.earlier_modules()) {
    if (fold_key(name).starts_with(module.model().spec().module_name + ".")) owner = &module;
  }
  if (!owner->is_decoder()) name.remove_prefix(name.find('.') + 1);
  return variable_value(owner->job(), variable_named(name, owner->model().extensions()));
}

std::string Evaluator::get_model_name() { return label_of(session_->inputs().spec.job()); }

std::optional<Bytes> Evaluator::get_max_device_memory() {
  const Job& job = session_->engine().job();
  return job.is_set(Field::capacity) ? std::optional(static_cast<Bytes>(job.capacity()))
                                     : std::nullopt;
}

std::vector<int> Evaluator::get_num_layers() {
  const Engine& engine = session_->engine();
  std::vector<int> counts;
  for (const Module& module : engine.earlier_modules())
    counts.push_back(static_cast<int>(module.job().layers()));
  counts.push_back(static_cast<int>(engine.job().layers() + engine.job().mtp_layers()));
  return counts;
}

Value Evaluator::get_strategy() {
  Value::Map strategy;
  for (const Field field :
       {Field::dp, Field::tp, Field::pp, Field::vpp, Field::cp, Field::ep, Field::etp,
        Field::shard_size, Field::micro_batch, Field::micro_batches, Field::global_batch,
        Field::schedule, Field::offset, Field::layers_per_chunk, Field::recompute,
        Field::full_recompute, Field::selective_recompute}) {
    strategy.emplace_back(info(field).name, estimate().job[info(field).name]);
  }
  return strategy;
}

void Evaluator::set_strategy(const Value::Map& fields) {
  const auto edit = [&](Session::Inputs& inputs) { inputs.add_strategy(fields); };
  change_and_rerun_hook(*this, "set_strategy", edit, true);
}

void Evaluator::set_ccfg(std::function<void(Fields&)> edit) {
  session_->change(
      [&](Session::Inputs& inputs) {
        edited_hook(*session_, inputs).customizers.push_back(std::move(edit));
      },
      [&] {
        // Only the edit's own faults count: a later one may yet complete the job.
        if (session_->recording && !session_->recording->empty()) {
          // A module's job follows from the language model's.
          Engine(session_->model()).resolve(session_->model().stated());
          return;
        }
        Job job = session_->model().stated();
        Resolution resolution;
        session_->model().customize(job, resolution);
      });
}

void Evaluator::set_passes(std::optional<bool> vpp_less_mem, std::optional<bool> swap_os,
                           std::optional<double> dropless_tok_factor) {
  set_ccfg(Passes{vpp_less_mem, swap_os, dropless_tok_factor});
}

void Evaluator::set_partition(Partition stages) {
  refuse_inside_hook(*session_, "set_partition");
  const bool must_evaluate = !stages.empty();
  session_->change([&](Session::Inputs& inputs) { inputs.partition = std::move(stages); },
                   [&] {
                     if (must_evaluate) session_->engine();
                   });
}

void Evaluator::update_config(std::vector<std::string> files) {
  const auto edit = [&](Session::Inputs& inputs) {
    inputs.options.files = std::move(files);
    inputs.document = {};
    session_->read(inputs);
  };
  change_and_rerun_hook(*this, "update_config", edit, false);
}

void Evaluator::set_config(const Value& document) {
  const auto edit = [&](Session::Inputs& inputs) {
    inputs.options.files.clear();
    inputs.document = document;
    session_->read(inputs);
  };
  change_and_rerun_hook(*this, "set_config", edit, false);
}

void Evaluator::reset_config() {
  change_and_rerun_hook(
      *this, "reset_config", [&](Session::Inputs& inputs) { session_->read(inputs); }, false);
}

void Evaluator::bind(const std::string& slot, SlotFormula formula) {
  if (const double* constant = std::get_if<double>(&formula)) formula = to_text(*constant);
  const auto edit = [&](Session::Inputs& inputs) {
    auto& formulas = edited_hook(*session_, inputs).formulas;
    const std::string* text = std::get_if<std::string>(&formula);
    if (text == nullptr || session_->recording) {
      formulas.emplace_back(slot, formula);
      return;
    }
    // Text goes into the job, where it can be saved. It replaces the callbacks that it covers.
    std::erase_if(formulas,
                  [&](const auto& entry) { return (entry.first + "@").starts_with(slot + "@"); });
    inputs.spec.add_formula(slot, *text, "bind");
  };
  session_->change(edit, [&] { session_->model(); });
}

void Evaluator::overwrite_eval_function(const std::string& name, SlotFormula formula) {
  if (const double* constant = std::get_if<double>(&formula)) formula = to_text(*constant);
  session_->change(
      [&](Session::Inputs& inputs) {
        edited_hook(*session_, inputs).overwrites.emplace_back(name, std::move(formula));
      },
      [&] { session_->model(); });
}

void Evaluator::import_eval_yaml(const std::string& path) {
  const auto edit = [&](Session::Inputs& inputs) {
    inputs.evaluator_file = path;
    inputs.edits.formulas.clear();
    std::erase_if(inputs.edits.customizers, [](const std::function<void(Fields&)>& each) {
      return each.target<Passes>() != nullptr;
    });
    inputs.restate();
  };
  change_and_rerun_hook(*this, "import_eval_yaml", edit, false);
}

void Evaluator::load_hook(const std::string& plugin_id) {
  const auto edit = [&](Session::Inputs& inputs) {
    inputs.loaded_plugin = plugin_id;
    inputs.loaded_hooks.erase("");
  };
  change_and_rerun_hook(*this, "load_hook", edit, false);
}

void Evaluator::load_hook(const std::string& id, std::function<void(Evaluator&)> run,
                          const std::string& module) {
  const auto edit = [&](Session::Inputs& inputs) {
    if (!module.empty() && std::ranges::count(inputs.spec.modules, module, &Spec::module_name) == 0)
      refuse("the job has no module {}; `memest show` names its modules", in_quotes(module));
    if (module.empty()) inputs.loaded_plugin.clear();
    inputs.loaded_hooks[module] = {std::move(run), {id}};
  };
  change_and_rerun_hook(*this, "load_hook", edit, false);
}

}  // namespace memest
