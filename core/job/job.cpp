#include "job/job.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace memest {
namespace {

/// A pattern repeats to cover the model; without one, every layer is marked.
bool is_marked(const Value& pattern, Count layer) {
  if (pattern.is_null()) return true;
  return pattern.list()[static_cast<std::size_t>(layer) % pattern.list().size()].number() != 0;
}

}  // namespace

Job::Job() {
  for (std::size_t index = 0; index < kFieldCount; ++index) reset(static_cast<Field>(index));
}

void Job::reset(Field field) {
  static const Value default_schedule = "1f1b";
  if (field == Field::schedule) {
    store_tree(field, default_schedule, level::fallback);
  } else if (is_tree(field)) {
    store_tree(field, {}, level::unset);
  } else {
    const std::optional<double>& fallback = info(field).type.fallback;
    store(field, fallback.value_or(0), fallback ? level::fallback : level::unset);
  }
}

bool Job::equals_but_for(Field field, const Job& other) const {
  std::array<double, kFieldCount> numbers = other.numbers_;
  numbers[index_of(field)] = number(field);
  return numbers_ == numbers && levels_ == other.levels_ && trees_ == other.trees_ &&
         input_needs_gradient == other.input_needs_gradient &&
         plugin_fields == other.plugin_fields && layer_kinds == other.layer_kinds;
}

Value Job::value(Field field) const {
  if (is_tree(field)) return get<Value>(field);
  return is_set(field) ? display_value(field, number(field)) : Value();
}

void Job::assign(Field field, const Value& value, Level level) {
  if (value.is_null()) return reset(field);
  try {
    Value checked = check_value(field, value);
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

bool Job::is_v_shaped() const {
  const std::string_view name = schedule().text();
  return name == "zero_bubble_v" || name == "dualpipe_v";
}

Field latest(const Job& job, std::initializer_list<Field> fields) {
  return std::ranges::max(fields, {}, [&](Field field) { return job.level_of(field); });
}

}  // namespace memest
