#pragma once

#include <any>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "memest/error.hpp"
#include "memest/estimate.hpp"
#include "memest/value.hpp"

namespace memest {

class Call;
class JobEditor;
class Session;
struct Extensions;

/// What a customizer keeps on the job for its own formulas, by name.
using UserVariables = std::map<std::string, std::any>;

/// The job's fields, as a customizer sees them. Names may be aliases. Valid during the call.
class Fields {
 public:
  Fields(JobEditor& editor, const Extensions& extensions)
      : editor_(editor), extensions_(extensions) {}

  Value get(std::string_view name) const;
  double operator[](std::string_view name) const { return get(name).number(); }
  /// Throws for a field of the strategy.
  void set(std::string_view name, const Value& value);
  /// The same, but only for a field that the input leaves out.
  void set_default(std::string_view name, const Value& value);

  const UserVariables& variables() const;
  void set_variable(const std::string& name, std::any value);
  /// Gives the layers, in runs of a count each, a function that edits their fields alone. Each runs
  /// after all customizers, on a copy of the job. An empty function leaves its layers as they are.
  void customize_layers(std::vector<std::pair<int, std::function<void(Fields&)>>> runs);

 private:
  JobEditor& editor_;
  const Extensions& extensions_;
};

/// How long a term lives, or what it counts; as MEMEST_RESULT and the rest in plugin.h.
enum class TermClass : std::uint8_t {
  result,
  saved,
  held,
  grad,
  forward_temp,
  backward_temp,
  step_temp,
  param_dense,
  param_replicated,
  param_routed,
  param_shared,
  flops,
  host,
};

/// What a formula sees: the job's fields and the layer being priced. Valid during the call.
class Context {
 public:
  explicit Context(Call& call) : call_(call) {}

  Value get(std::string_view name) const;
  double operator[](std::string_view name) const { return get(name).number(); }
  /// Nothing for a slot that belongs to no layer.
  std::optional<LayerType> layer_type() const;
  const UserVariables& variables() const;
  /// What a slot gives for this block, if it is of this type, or else for one that is. It emits
  /// nothing. A formula's own slot gives what the formula replaced.
  SlotValue value_of(std::string_view slot, LayerType type);

  void emit(std::string_view name, TermClass term_class, double size);
  void end_operation();
  /// Each runs a formula, emits its terms times `scale`, and returns their total before scaling.
  double call_overridden(double scale = 1);
  double call_slot(std::string_view slot, double scale = 1);

 private:
  Call& call_;
};

/// Returns the slot's number, which is added to what it emitted; or nothing, to pass.
using Callback = std::function<std::optional<double>(Context&)>;
/// A constant, a built-in's name or an expression, or a callback.
using SlotFormula = std::variant<double, std::string, Callback>;
/// Formulas by MemEst's keywords, such as num_p or dyn_activ.
using Keywords = std::vector<std::pair<std::string, SlotFormula>>;

struct EvaluatorOptions {
  std::vector<std::string> files;  ///< Merged left to right.
  std::string format;              ///< Forces the files' format.
  /// A launch script's variables and its own arguments. The real environment is never read.
  std::vector<std::pair<std::string, std::string>> env;
  std::vector<std::string> script_arguments;
  Value::Map set;                                             ///< Fields that beat every file.
  std::vector<std::pair<std::string, std::string>> formulas;  ///< Slot and text.
  std::vector<std::string> hooks_dirs;
  std::vector<std::string> hooks;  ///< Ids of plugins to apply whatever the model's name.
  bool no_hooks = false;           ///< Applies no plugin by name.
  std::string trace;  ///< A slot or a formula of MemEst's. Its calls are written to standard error.
  int log_level = 1;  ///< To standard error: 0 nothing, 1 warnings, 2 progress.
  /// Takes those lines and the trace in place of standard error.
  std::function<void(const std::string& text, bool is_warning)> log;
};

struct StageInsight {
  Bytes static_bytes = 0;
  Bytes dynamic_bytes = 0;
  Breakdown breakdown;
};

/// Loads a job, applies hooks, and estimates it. Sizes are bytes on one device. A change that
/// throws leaves the evaluator as it was. One thread may use an evaluator at a time.
class Evaluator {
 public:
  explicit Evaluator(EvaluatorOptions options);
  explicit Evaluator(const std::string& file);
  /// `document` is a config in any format, or a list of configs and paths, read after the options'
  /// files.
  Evaluator(EvaluatorOptions options, const Value& document);
  Evaluator(Evaluator&& other) noexcept;
  Evaluator& operator=(Evaluator&& other) noexcept;
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  // Results. A reference holds until the next change.

  const Estimate& estimate();
  /// The highest stage's peak. With `verbose` or a stage, also prints the layers to `std::cout`.
  Bytes estimate_peak(bool verbose = false, std::optional<int> stage = {});
  /// Writes an SVG of the stages against capacity, the memory per layer, and the memory over a
  /// step.
  void plot(const std::string& path);
  /// Whether `bytes` is at most capacity less `margin`, or within `tolerance` of that.
  bool mem_fit(Bytes bytes, Bytes tolerance = 0, Bytes margin = 0);
  Bytes static_mem_stage(int stage);
  Bytes dynamic_mem_stage(int stage);
  const std::vector<LayerEstimate>& logs_mem_stage(int stage);
  /// The distinct figures of the stage's layers, were they all of this type.
  std::vector<Bytes> static_mem_layer(LayerType type, int stage);
  std::vector<Bytes> dynamic_mem_layer(LayerType type, int stage);
  std::vector<StageInsight> estimate_peak_insight();
  /// The input of HyperParallel's pipeline balancer, whose sizes are whole MiB.
  Value estimate_layer_memory();
  /// The same in the balancer's format 1 or 2, with the times on `device` if one is named.
  Value estimate_layer_memory(int ppb_format, const std::string& device = "");
  /// Micro-batches in flight, as [stage][chunk].
  std::vector<std::vector<int>> all_stage_micro_factors();

  // The job.

  /// Any field or derived quantity, resolved; `vision.hidden` asks a module.
  Value get(std::string_view name);
  std::string get_model_name();
  std::optional<Bytes> get_max_device_memory();
  /// One count for each module, MTP layers included.
  std::vector<int> get_num_layers();
  Value get_strategy();
  /// Sets fields as --set does. Hooks then run again on the unmodified input.
  void set_strategy(const Value::Map& fields);
  /// `edit` runs for each strategy, after every plugin.
  void set_ccfg(std::function<void(Fields&)> edit);
  void set_passes(std::optional<bool> vpp_less_mem, std::optional<bool> swap_os = {},
                  std::optional<double> dropless_tok_factor = {});
  /// Places these blocks and no others, whatever the job says of placement and recompute. An empty
  /// partition leaves that to the job again.
  void set_partition(Partition stages);
  /// Each replaces the input, and drops the changes made since construction. A loaded hook stays.
  void update_config(std::vector<std::string> files);
  void set_config(const Value& document);
  void reset_config();

  // Formulas and hooks.

  void bind(const std::string& slot, SlotFormula formula);
  void set_head_eval_fun(const Keywords& node);
  void set_tail_eval_fun(const Keywords& node);
  void set_body_eval_fun(const Keywords& node, std::optional<LayerType> type = {});
  void set_attn_eval_fun(const Keywords& formulas);
  void set_ffn_eval_fun(const Keywords& formulas);
  void set_expert_param_eval_fun(const Keywords& formulas);
  void set_norm_eval_fun(const Keywords& formulas);
  /// An empty name stands for every schedule. A new one becomes a schedule that runs as 1F1B does.
  void set_pp_micro_factor_eval_fun(const std::string& schedule, SlotFormula formula);
  /// `formula` stands in for the one that MemEst calls `name`, wherever that is bound.
  void overwrite_eval_function(const std::string& name, SlotFormula formula);
  /// Reads an evaluator file, in place of the one before and of the formulas and passes that were
  /// set since. It stays when the config is replaced. An empty path leaves memest's own formulas.
  void import_eval_yaml(const std::string& path);
  /// Applies a plugin as --hook does, in place of the hook that was loaded before.
  void load_hook(const std::string& plugin_id);
  /// The same for a hook in C++: `run` calls the setters above, again after each change of
  /// strategy. Each module of a multimodal job can have one too.
  void load_hook(const std::string& id, std::function<void(Evaluator&)> run,
                 const std::string& module = "");

  // The parts of `memest show`.

  void print_ccfg(std::ostream& out);
  void print_ctx(std::ostream& out);
  void print_node_eval(std::ostream& out);
  void print_stages(std::ostream& out);

 private:
  friend Session& session_of(Evaluator& evaluator);
  std::unique_ptr<Session> session_;
};

/// What `memest run --json` prints.
std::string to_json(const Estimate& estimate);
/// What `memest run` prints.
std::string to_table(const Estimate& estimate);

}  // namespace memest
