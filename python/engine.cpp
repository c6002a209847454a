// The engine for Python. It passes plain data and bytes; MemEst's keywords, shapes and units are in
// the package.

#include <sstream>

#include "evaluator/log.hpp"
#include "python/callbacks.hpp"
#include "report/diagnosis.hpp"
#include "report/files.hpp"
#include "report/plans.hpp"
#include "report/plot/plot.hpp"

namespace memest {
namespace {

std::unique_ptr<PythonEvaluator> open_evaluator(const py::object& configs, const py::dict& given) {
  using Texts = std::vector<std::string>;
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  EvaluatorOptions options{.format = given["format"].cast<std::string>(),
                           .env = given["env"].cast<Pairs>(),
                           .script_arguments = given["script_arguments"].cast<Texts>(),
                           .set = from_python(given["fields"]).map(),
                           .hooks_dirs = given["hooks_dirs"].cast<Texts>(),
                           .hooks = given["hooks"].cast<Texts>(),
                           .no_hooks = given["no_hooks"].cast<bool>(),
                           .trace = given["trace"].cast<std::string>(),
                           .log_level = given["log_level"].cast<int>()};
  options.log = [write = shared(given["log"])](const std::string& text, bool is_warning) {
    ProgressLine::erase_line();
    (*write)(to_python(text), is_warning);
  };
  return std::make_unique<PythonEvaluator>(std::move(options), from_python(configs));
}

/// The name and model type of each module, and of the language model under "".
py::object module_labels(PythonEvaluator& self) {
  const Spec& spec = session_of(self.idle()).inputs().spec;
  Value::Map labels;
  const auto add = [&](const Spec& module) {
    labels.emplace_back(module.module_name,
                        Value::List{module.job().name().text(), module.job().model_type().text()});
  };
  std::ranges::for_each(spec.modules, add);
  add(spec);
  return to_python(labels);
}

/// A progress callback that lets Python answer Ctrl-C.
void stop_on_interrupt(double /*done*/) {
  const py::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

/// A `ProgressLine` that ends when Python says so, and not when it is collected.
struct PythonProgress {
  std::optional<ProgressLine> line;
};

py::object search_plans(PythonEvaluator& self, const std::vector<std::string>& vary,
                        std::size_t top, int threads, double margin, bool strict,
                        PythonProgress& progress) {
  const auto report = [&](double done) {
    if (progress.line) progress.line->set_share_done(done);
    stop_on_interrupt(done);
  };
  const Searched found =
      search_for(self.idle(), {margin, strict}, [&](const Engine& base, Budget budget) {
        const py::gil_scoped_release unlock;
        return search(base,
                      {varied_fields(base.model(), vary), budget, top, threads, report, true});
      });
  return to_python(search_document(found.job, found.result));
}

py::object balance_plans(PythonEvaluator& self, double margin, bool strict) {
  const Planned job = planned_for(self.idle(), {margin, strict});
  return to_python(balance_document(
      job, balance_both_ways(session_of(self.idle()).engine(), job.budget, stop_on_interrupt)));
}

py::object diagnose_log(PythonEvaluator& self, const std::string& path) {
  Evaluator& evaluator = self.idle();
  const Diagnosis diagnosis = diagnose(evaluator, path);
  return to_python(
      Value::List{diagnosis_document(evaluator, diagnosis), diagnosis_text(evaluator, diagnosis)});
}

using Binder = py::class_<PythonEvaluator>;

void bind_results(Binder& binder) {
  using Self = PythonEvaluator;
  const auto printed = [](void (Evaluator::*print)(std::ostream&)) {
    return [print](Self& self) {
      std::ostringstream out;
      (self.idle().*print)(out);
      return to_python(out.str());
    };
  };
  const auto by_layer = [](std::vector<Bytes> (Evaluator::*figures)(LayerType, int)) {
    return [figures](Self& self, int type, int stage) {
      return (self.idle().*figures)(static_cast<LayerType>(type), stage);
    };
  };
  binder
      .def("document",
           [](Self& self, bool verbose, std::optional<int> stage) {
             return to_python(
                 run_document(self.idle().estimate(),
                              with_details(self.idle(), {.verbose = verbose, .stage = stage})));
           })
      .def("table",
           [](Self& self, bool verbose, std::optional<int> stage) {
             return to_python(
                 run_table(self.idle().estimate(),
                           with_details(self.idle(), {.verbose = verbose, .stage = stage})));
           })
      .def("svg", [](Self& self) { return to_python(plot_svg(self.idle())); })
      .def("get",
           [](Self& self, const std::string& name) { return to_python(self.idle().get(name)); })
      .def("fits", [](Self& self, Bytes bytes, Bytes tolerance,
                      Bytes margin) { return self.idle().mem_fit(bytes, tolerance, margin); })
      .def("static_mem_layer", by_layer(&Evaluator::static_mem_layer))
      .def("dynamic_mem_layer", by_layer(&Evaluator::dynamic_mem_layer))
      .def("layer_memory",
           [](Self& self, int format, const std::string& device) {
             return to_python(self.idle().estimate_layer_memory(format, device));
           })
      .def("micro_factors", [](Self& self) { return self.idle().all_stage_micro_factors(); })
      .def("num_layers", [](Self& self) { return self.idle().get_num_layers(); })
      .def("model_name", [](Self& self) { return to_python(self.idle().get_model_name()); })
      .def("capacity", [](Self& self) { return self.idle().get_max_device_memory(); })
      .def("module_labels", module_labels)
      .def("ccfg_text", printed(&Evaluator::print_ccfg))
      .def("ctx_text", printed(&Evaluator::print_ctx))
      .def("formulas_text", printed(&Evaluator::print_node_eval))
      .def("stages_text", printed(&Evaluator::print_stages))
      .def("diagnose", diagnose_log)
      .def("search", search_plans)
      .def("balance", balance_plans);
}

void bind_changes(Binder& binder) {
  using Self = PythonEvaluator;
  const auto setter = [](void (Evaluator::*set)(const Keywords&)) {
    return [set](Self& self, const py::dict& given) { (self.idle().*set)(self.keywords(given)); };
  };
  binder
      .def("set_strategy",
           [](Self& self, const py::dict& fields) {
             self.idle().set_strategy(from_python(fields).map());
           })
      .def("calibrate", [](Self& self, const std::string& log) { calibrate(self.idle(), log); })
      .def("set_ccfg", &Self::set_ccfg)
      .def("set_passes",
           [](Self& self, std::optional<bool> less_memory, std::optional<bool> swap,
              std::optional<double> factor) { self.idle().set_passes(less_memory, swap, factor); })
      .def("reset_config", [](Self& self) { self.idle().reset_config(); })
      .def("bind", [](Self& self, const std::string& slot,
                      const py::object& source) { self.idle().bind(slot, self.formula(source)); })
      .def("set_head", setter(&Evaluator::set_head_eval_fun))
      .def("set_tail", setter(&Evaluator::set_tail_eval_fun))
      .def("set_attn", setter(&Evaluator::set_attn_eval_fun))
      .def("set_ffn", setter(&Evaluator::set_ffn_eval_fun))
      .def("set_expert_params", setter(&Evaluator::set_expert_param_eval_fun))
      .def("set_norm", setter(&Evaluator::set_norm_eval_fun))
      .def("set_body",
           [](Self& self, const py::dict& given, std::optional<int> type) {
             self.idle().set_body_eval_fun(
                 self.keywords(given),
                 type ? std::optional(static_cast<LayerType>(*type)) : std::nullopt);
           })
      .def("load_plugin", [](Self& self, const std::string& id) { self.idle().load_hook(id); })
      .def("load_hook",
           [](Self& self, const std::string& id, const py::object& run, const std::string& module) {
             self.idle().load_hook(
                 id, [function = shared(run)](Evaluator&) { (*function)(); }, module);
           });
}

py::dict module_variables(PythonEvaluator& self, const std::string& name) {
  const Engine& engine = session_of(self.idle()).engine();
  for (const Module& module : engine.earlier_modules()) {
    if (module.model().spec().module_name == name)
      return variables_to_python(variables_of(module.job()));
  }
  return variables_to_python(variables_of(engine.job()));
}

void set_partition(PythonEvaluator& self, const std::vector<std::vector<std::vector<int>>>& given) {
  Partition stages;
  for (const auto& chunks : given) {
    stages.emplace_back();
    for (const std::vector<int>& types : chunks) {
      std::vector<LayerType>& chunk = stages.back().emplace_back();
      for (const int type : types) chunk.push_back(static_cast<LayerType>(type));
    }
  }
  self.idle().set_partition(std::move(stages));
}

/// What MemEst's `ctx`, its own variables, its evaluator file and its partitions need.
void bind_context(Binder& binder) {
  using Self = PythonEvaluator;
  binder.def("variables", module_variables)
      .def("set_partition", set_partition)
      .def("bound_formula", &Self::bound_formula)
      .def("value_of",
           [](Self& self, const std::string& slot, int type) {
             Module& decoder = *session_of(self.idle()).engine().runs(0, 0).front().module;
             const SlotValue value =
                 decoder.pricer().value_of(slot_named(slot), static_cast<LayerType>(type));
             return value.each + value.all_in_flight;
           })
      .def("check_names", [](Self& self) { session_of(self.idle()).model(); })
      .def("set_micro_factor",
           [](Self& self, const std::string& schedule, const py::object& source) {
             self.idle().set_pp_micro_factor_eval_fun(schedule, self.formula(source));
           })
      .def("overwrite",
           [](Self& self, const std::string& name, const py::object& source) {
             self.idle().overwrite_eval_function(name, self.formula(source));
           })
      .def("import_eval_yaml",
           [](Self& self, const std::string& path) { self.idle().import_eval_yaml(path); });
}

void bind_errors(py::module_& module) {
  const auto& base = py::register_local_exception<Error>(module, "Error");
  py::register_local_exception<PluginError>(module, "PluginError", base);
  py::register_local_exception<InputError>(module, "InputError",
                                           py::make_tuple(base, py::handle(PyExc_ValueError)));
  for (const char* name : {"Error", "PluginError", "InputError"})
    module.attr(name).attr("__module__") = "memest";
  // A message may hold a file's name that is not UTF-8, which those translators cannot take.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const PluginError& error) {
      throw PluginError(text_of(to_python(error.what())));
    } catch (const InputError& error) {
      throw InputError(text_of(to_python(error.what())));
    }
  });
}

void bind_progress(py::module_& module) {
  py::class_<PythonProgress>(module, "ProgressLine")
      .def(py::init([](bool is_wanted) {
        auto progress = std::make_unique<PythonProgress>();
        progress->line.emplace(is_wanted);
        return progress;
      }))
      .def("close", [](PythonProgress& self) { self.line.reset(); });
}

void bind_helpers(py::module_& module) {
  module.attr("version") = MEMEST_VERSION;
  module.def("fold_name", [](const std::string& name) { return to_python(fold_name(name)); });
  module.def("parse_size", [](const std::string& text) { return parse_size(text); });
  module.def("recompute_op", [](const std::string& name) {
    const Value ops = check_value(Field::recompute_ops, Value::List{name});
    return display_value(Field::recompute_ops, ops.number()).list().front().text();
  });
  module.def("check_formula_name", [](const std::string& name) { original_named(name); });
  module.def("read_text",
             [](const std::string& path) { return to_python(read_source(path).text); });
  module.def("forgotten_unit_warning", forgotten_unit_warning);
  module.def("check_plot_path",
             [](const std::string& path) { check_output(path, FileKind::plot); });
  module.def("check_census_path",
             [](const std::string& path) { check_output(path, FileKind::census); });
  module.def("write_whole",
             [](const std::string& path, const std::string& text) { write_whole(path, text); });
}

}  // namespace
}  // namespace memest

PYBIND11_MODULE(engine, module) {
  using memest::View;
  memest::bind_errors(module);
  memest::bind_helpers(module);
  py::class_<View>(module, "View")
      .def("get", &View::get)
      .def("set", &View::set)
      .def("variables", &View::variables)
      .def("set_variable", &View::set_variable)
      .def("customize_layers", &View::customize_layers)
      .def("value_of", &View::value_of)
      .def("layer_type", &View::layer_type);
  memest::bind_progress(module);
  memest::Binder binder(module, "Evaluator");
  binder.def(py::init(&memest::open_evaluator));
  memest::bind_results(binder);
  memest::bind_changes(binder);
  memest::bind_context(binder);
}
