// The two views that the API's callbacks work through.

#include "evaluator/session.hpp"
#include "pricing/variables.hpp"

namespace memest {

Value Fields::get(std::string_view name) const {
  const int id = variable_named(name, extensions_);
  editor_.note_read(id);
  return variable_value(editor_.job(), id);
}

void Fields::set(std::string_view name, const Value& value) {
  editor_.set(variable_named(name, extensions_), value, false);
}

void Fields::set_default(std::string_view name, const Value& value) {
  editor_.set(variable_named(name, extensions_), value, true);
}

const UserVariables& variables_of(const Job& job) {
  static const UserVariables none;
  return job.variables ? *job.variables : none;
}

const UserVariables& Fields::variables() const { return variables_of(editor_.job()); }

void Fields::set_variable(const std::string& name, std::any value) {
  editor_.set_variable(name, std::move(value));
}

void Fields::customize_layers(std::vector<std::pair<int, std::function<void(Fields&)>>> runs) {
  LayerEdits edits;
  for (auto& run : runs) {
    const int count = run.first;
    std::function<void(Fields&)> edit = std::move(run.second);
    if (count < 0) refuse("a run cannot have {} layers", count);
    Customizer& customizer = edits.emplace_back(count, nullptr).second;
    if (!edit) continue;
    customizer = [&extensions = extensions_, function = std::move(edit)](JobEditor& editor) {
      Fields fields(editor, extensions);
      function(fields);
    };
  }
  editor_.edit_layers(std::move(edits));
}

Value Context::get(std::string_view name) const {
  const int id = variable_named(name, call_.extensions());
  Value value = variable_value(call_, id);
  // A layer's own switches beat the job's, and only a selective layer has any.
  if (std::cmp_equal(id, index_of(Field::recompute_ops)))
    return display_value(Field::recompute_ops, call_.key().ops);
  return value;
}

std::optional<LayerType> Context::layer_type() const { return layer_type_of(call_.key()); }

const UserVariables& Context::variables() const { return variables_of(call_.job()); }

SlotValue Context::value_of(std::string_view slot, LayerType type) {
  return call_.value_of(slot_named(slot), type);
}

void Context::emit(std::string_view name, TermClass term_class, double size) {
  call_.emit_foreign(name, kPublicClasses.at(index_of(term_class)), size);
}

void Context::end_operation() { call_.end_operation(); }

double Context::call_overridden(double scale) { return call_.call_overridden(scale); }

double Context::call_slot(std::string_view slot, double scale) {
  return call_.call_slot(slot_named(slot), scale);
}

}  // namespace memest
