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

Value Context::get(std::string_view name) const {
  const int id = variable_named(name, call_.extensions());
  Value value = variable_value(call_, id);
  // A layer's own switches beat the job's, and only a selective layer has any.
  if (std::cmp_equal(id, index_of(Field::recompute_ops)))
    return display_value(Field::recompute_ops, call_.key().ops);
  return value;
}

std::optional<LayerType> Context::layer_type() const { return layer_type_of(call_.key()); }

void Context::emit(std::string_view name, TermClass term_class, double size) {
  call_.emit_foreign(name, kPublicClasses.at(index_of(term_class)), size);
}

void Context::end_operation() { call_.end_operation(); }

double Context::call_overridden(double scale) { return call_.call_overridden(scale); }

double Context::call_slot(std::string_view slot, double scale) {
  return call_.call_slot(slot_named(slot), scale);
}

}  // namespace memest
