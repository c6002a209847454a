#pragma once

#include "evaluator/session.hpp"
#include "pricing/original_names.hpp"
#include "python/values.hpp"

// Python's functions as the engine's callbacks, and what they see of the engine.

namespace memest {

/// A Python object that any thread may copy. Only its last owner needs the interpreter's lock.
using Shared = std::shared_ptr<py::object>;
inline Shared shared(const py::handle& object) {
  return {std::make_unique<py::object>(py::reinterpret_borrow<py::object>(object)).release(),
          [](py::object* owned) {
            const py::gil_scoped_acquire lock;
            std::default_delete<py::object>()(owned);
          }};
}

inline py::dict variables_to_python(const UserVariables& variables) {
  py::dict objects;
  for (const auto& [name, value] : variables)
    objects[py::str(name)] = *std::any_cast<const Shared&>(value);
  return objects;
}

class PythonEvaluator;

/// The fields or the context of one callback. Python may keep it, so it expires.
class View {
 public:
  View(PythonEvaluator* owner, Fields* fields, Context* context)
      : owner_(owner), fields_(fields), context_(context) {}

  py::object get(const std::string& name) const {
    check_alive();
    return to_python(context_ != nullptr ? context_->get(name) : fields_->get(name));
  }
  void set(const std::string& name, const py::object& value) {
    const Value plain = from_python(value);
    writable(name).set(name, plain);
  }
  py::dict variables() const {
    check_alive();
    return variables_to_python(context_ != nullptr ? context_->variables() : fields_->variables());
  }
  void set_variable(const std::string& name, const py::object& value) {
    writable(name).set_variable(name, shared(value));
  }
  void customize_layers(const std::vector<std::pair<int, py::object>>& runs);
  std::optional<int> layer_type() const {
    check_alive();
    const std::optional<LayerType> type =
        context_ != nullptr ? context_->layer_type() : std::nullopt;
    return type ? std::optional(static_cast<int>(*type)) : std::nullopt;
  }
  std::pair<double, double> value_of(const std::string& slot, int type) {
    check_alive();
    if (context_ == nullptr) refuse("only a formula can call another");
    const SlotValue value = context_->value_of(slot, static_cast<LayerType>(type));
    return {value.each, value.all_in_flight};
  }
  void expire() { *this = {nullptr, nullptr, nullptr}; }

 private:
  void check_alive() const {
    if (fields_ == nullptr && context_ == nullptr)
      refuse("ccfg and ctx hold only during their call; copy the values that you need later");
  }
  Fields& writable(const std::string& name) {
    check_alive();
    if (fields_ == nullptr) refuse("a formula may not set {}; use set_ccfg", in_quotes(name));
    return *fields_;
  }

  PythonEvaluator* owner_;
  Fields* fields_;
  Context* context_;
};

/// An evaluator that its own callbacks cannot change under the engine's feet.
class PythonEvaluator {
 public:
  PythonEvaluator(EvaluatorOptions options, const Value& configs)
      : evaluator_(std::move(options), configs) {}

  Evaluator& idle() {
    if (callbacks_running_ > 0)
      refuse("a formula or a set_ccfg function may not call the evaluator; read ccfg and ctx");
    return evaluator_;
  }

  SlotFormula formula(const py::handle& source) {
    if (py::isinstance<py::str>(source)) return text_of(source);
    if (py::isinstance<py::float_>(source)) return source.cast<double>();
    return Callback(PythonFormula{this, shared(source)});
  }

  Keywords keywords(const py::dict& given) {
    Keywords formulas;
    for (const auto& [name, source] : given) formulas.emplace_back(text_of(name), formula(source));
    return formulas;
  }

  std::function<void(Fields&)> customizer(const py::object& edit) {
    if (edit.is_none()) return {};
    return [this, function = shared(edit)](Fields& fields) {
      const py::gil_scoped_acquire lock;
      call(*function, {this, &fields, nullptr});
    };
  }

  void set_ccfg(const py::object& edit) { idle().set_ccfg(customizer(edit)); }

  /// The strongest formula of a slot in all blocks of a type: Python's function, or text that
  /// binds it again, or None.
  py::object bound_formula(const std::string& name, int type) {
    const Slot slot = slot_named(name);
    const std::vector<Binding>& all = session_of(idle()).model().bindings()[slot];
    const Recompute mode = recompute_of(static_cast<LayerType>(type));
    const auto strongest = std::find_if(all.rbegin(), all.rend(), [&](const Binding& binding) {
      const Scope& scope = binding.scope;
      return scope.recompute.value_or(mode) == mode && !scope.moe && !scope.names_layers() &&
             binding.origin != kCensusOrigin;
    });
    if (strongest == all.rend() || strongest->is_own()) {
      for (const OriginalName& original : all_original_names()) {
        if (original.slot() == slot) return to_python(original.name);
      }
    }
    if (strongest == all.rend()) return to_python("0");
    if (!strongest->text.empty()) return to_python(strongest->text);
    const auto* callback = strongest->formula.target<CallbackFormula>();
    const auto* own = callback == nullptr ? nullptr : callback->function.target<PythonFormula>();
    if (own == nullptr) return py::none();
    return *own->function;
  }

 private:
  struct PythonFormula {
    PythonEvaluator* owner;
    Shared function;

    std::optional<double> operator()(Context& context) const {
      const py::gil_scoped_acquire lock;
      return owner->call(*function, {owner, nullptr, &context}).cast<std::optional<double>>();
    }
  };

  py::object call(const py::object& function, View view) {
    const py::object argument = py::cast(view);
    const struct Running {
      int& count;
      View& view;
      ~Running() {
        --count;
        view.expire();
      }
    } running{++callbacks_running_, argument.cast<View&>()};
    return function(argument);
  }

  Evaluator evaluator_;
  int callbacks_running_ = 0;
};

inline void View::customize_layers(const std::vector<std::pair<int, py::object>>& runs) {
  Fields& fields = writable("layer_custom_config");
  std::vector<std::pair<int, std::function<void(Fields&)>>> edits;
  edits.reserve(runs.size());
  for (const auto& [count, edit] : runs) edits.emplace_back(count, owner_->customizer(edit));
  fields.customize_layers(std::move(edits));
}

}  // namespace memest
