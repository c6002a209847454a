#include "job/job.hpp"

#include <cstring>

#include <algorithm>

#include "support/text.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

/// A pattern repeats to cover the model; without one, every layer is marked.
bool is_marked(const Value& pattern, Count layer) {
  if (pattern.is_null()) return true;
  return pattern.list()[static_cast<std::size_t>(layer) % pattern.list().size()].number() != 0;
}

const Schedule kUnknownSchedule;

template <class T>
const typename Shelf<T>::Entry* entry_named(const Shelf<T>& shelf, std::string& name) {
  const auto* entry = shelf.entry(name);
  if (entry == nullptr)
    refuse("cannot be {}{}", in_quotes(name), suggestion_and_list(name, shelf.names()));
  name = entry->name;
  return entry;
}

}  // namespace

Job::Job(const Registry* registry) : registry_(registry), schedule_(&kUnknownSchedule) {
  for (std::size_t index = 0; index < kFieldCount; ++index) reset(static_cast<Field>(index));
}

void Job::store_name(Field field, std::string name, Level level) {
  if (registry_ != nullptr && field == Field::runtime)
    runtime_ = entry_named(registry_->runtimes, name);
  if (registry_ != nullptr && field == Field::optimizer)
    optimizer_ = entry_named(registry_->optimizers, name);
  if (registry_ != nullptr && field == Field::schedule) {
    const bool is_known = registry_->schedules.entry(name) != nullptr;
    schedule_ = is_known ? &entry_named(registry_->schedules, name)->get() : &kUnknownSchedule;
  }
  store_tree(field, std::move(name), level);
}

bool Job::knows_schedule() const { return schedule_ != &kUnknownSchedule; }

void Job::copy(Field field, const Job& from, Level level) {
  if (!is_tree(field)) return store(field, from.number(field), level);
  store_tree(field, from.get<Value>(field), level);
  if (field == Field::runtime) runtime_ = from.runtime_;
  if (field == Field::optimizer) optimizer_ = from.optimizer_;
  if (field == Field::schedule) schedule_ = from.schedule_;
}

void Job::reset(Field field) {
  if (info(field).type.form == FieldType::Form::name) {
    store_name(field, std::string(info(field).type.fallback_name), level::fallback);
  } else if (is_tree(field)) {
    store_tree(field, {}, level::unset);
  } else {
    const std::optional<double>& fallback = info(field).type.fallback;
    store(field, fallback.value_or(0), fallback ? level::fallback : level::unset);
  }
}

bool Job::has_same_fields(const Job& other) const {
  return numbers_ == other.numbers_ && levels_ == other.levels_ && trees_ == other.trees_ &&
         input_needs_gradient == other.input_needs_gradient &&
         plugin_fields == other.plugin_fields && assigned_kinds == other.assigned_kinds &&
         variables == other.variables && layer_jobs == other.layer_jobs;
}

Value Job::value(Field field) const {
  if (is_tree(field)) return get<Value>(field);
  return is_set(field) ? display_value(field, number(field)) : Value();
}

void Job::assign(Field field, const Value& value, Level level) {
  if (value.is_null()) return reset(field);
  try {
    Value checked = check_value(field, value);
    if (info(field).type.form == FieldType::Form::name)
      return store_name(field, checked.text(), level);
    if (field == Field::properties) checked = merged(properties(), checked);
    if (is_tree(field)) return store_tree(field, std::move(checked), level);
    store(field, checked.number(), level);
  } catch (const InputError& error) {
    refuse("{} {}", info(field).name, error.what());
  }
}

bool Job::is_windowed_layer(Count layer) const {
  return sliding_window() > 0 && is_marked(sliding_layers(), layer);
}

bool Job::is_moe_layer(Count layer) const {
  if (!has_experts()) return false;
  layer = std::min(layer, layers() - 1);  // an MTP layer is of the last layer's kind
  return layer >= dense_layers() && is_marked(moe_layers(), layer);
}

Field latest(const Job& job, std::initializer_list<Field> fields) {
  return std::ranges::max(fields, {}, [&](Field field) { return job.level_of(field); });
}

}  // namespace memest
