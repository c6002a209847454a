#pragma once

#include "estimate/engine.hpp"
#include "hooks/plugin_set.hpp"
#include "memest/evaluator.hpp"

namespace memest {

/// A hook that is written against the C++ API.
struct ApiHook {
  std::string id;
  std::vector<std::function<void(Fields&)>> customizers;
  std::vector<std::pair<std::string, SlotFormula>> formulas;
  Keywords overwrites;  ///< By the name of MemEst's formula.
};

/// A callback as the engine binds it.
struct CallbackFormula {
  Callback function;

  Outcome operator()(Call& call) const;
};

/// A hook that is a function, and the calls that it last made.
struct LoadedHook {
  std::function<void(Evaluator&)> run;
  ApiHook calls;
};

/// What the log of a run puts in place of defaults and presets.
struct Observed {
  std::string source;
  Value::Map implied;  ///< Fields that lie over the files' defaults.
  Value::Map limits;   ///< Fields that lie over the files and the device's preset.
  std::optional<Spread> context;
  std::optional<Spread> communicator;
  std::optional<Spread> pool_slack;
  Notes notes;
};

/// The state behind an Evaluator: its inputs, and the model and estimate that follow from them.
class Session {
 public:
  /// All that a change may touch, so that a failed one can be undone.
  struct Inputs {
    EvaluatorOptions options;
    Value document;
    Spec spec;
    ApiHook edits{"api"};
    std::string loaded_plugin;
    std::map<std::string, LoadedHook> loaded_hooks;  ///< By module; "" is the language model.
    std::shared_ptr<const Spec> from_files;          ///< `spec` before the evaluator file.
    std::string evaluator_file;
    std::vector<Value::Map> strategies;  ///< What each `set_strategy` set.
    Partition partition;
    Observed observed;

    /// Makes `spec` from the files, the evaluator file, a log, the options and the strategies.
    void restate();
    void add_strategy(const Value::Map& fields);
  };

  Session(EvaluatorOptions options, Value document, Edits edits = {}, Observed observed = {});

  /// A silent session over the same files, as if edited, and with `set` as its options.
  std::unique_ptr<Session> with_edits(Edits edits, Value::Map set) const;

  const Inputs& inputs() const { return inputs_; }
  /// Runs `edit` on the inputs and then `check`, and undoes the edit if either throws.
  void change(const std::function<void(Inputs&)>& edit, const std::function<void()>& check);
  /// Reads the files and options into `inputs.spec`, and drops the API's edits.
  void read(Inputs& inputs) const;
  /// States the job again with what a log showed, and with `document` as its config unless that is
  /// null. If the job cannot then be priced, it throws and changes nothing.
  void observe(Observed observed, const Value& document = {});

  PluginSet& plugins() { return plugins_; }
  std::vector<Match> matches() const;
  const Model& model();
  /// The engine, holding the evaluation of the job as it stands.
  Engine& engine();
  const Estimate& estimate();
  /// Logs a warning, unless it did so before.
  void warn(const std::string& warning);
  const Extensions& extensions() const { return model_->extensions(); }

  /// While a loaded hook runs: its module. Calls then belong to that hook.
  std::optional<std::string> recording;

 private:
  void forget_results();
  void write_log(const std::string& text, bool is_warning) const;
  const Tracer* start_tracer();
  void trace_schedule(const Engine& engine) const;
  Wanted wanted(const Device& device) const;
  std::vector<Hook> plugin_hooks(const Spec& spec, const Wanted& wanted);
  Model model_of(const Spec& spec, const Device& device, std::vector<Hook> hooks,
                 std::vector<Model> modules) const;

  PluginSet plugins_;
  Edits file_edits_;
  Inputs inputs_;
  std::vector<std::string> logged_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Engine> engine_;
  std::optional<Tracer> tracer_;
  std::optional<Estimate> estimate_;
};

Session& session_of(Evaluator& evaluator);

/// Throws unless the job has this stage.
const StageEstimate& stage_of(const Estimate& estimate, int stage);

/// What a user's code has kept on a job.
const UserVariables& variables_of(const Job& job);

/// The layers of a job as HyperParallel's balancer reads them, in its format 1 or 2.
Value describe_layers(Engine& engine, int format = 1);

}  // namespace memest
