#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "job/fields.hpp"

namespace memest {

/// How strongly a field is set. Of two sources the higher wins, and an equation between fields
/// changes the one that is lowest.
using Level = std::uint32_t;
namespace level {
constexpr Level unset = 0;
constexpr Level fallback = 1;  ///< memest's or the runtime's default
constexpr Level derived = 2;
constexpr Level format = 3;  ///< what the input's own framework takes when its file is silent
constexpr Level hook_default = 4;
constexpr Level first_file = 10;
constexpr Level hook = 1000;
constexpr Level first_option = 2000;
}  // namespace level

/// The fields of one module under one strategy. Cheap to copy.
class Job {
 public:
  /// Every field at its default, or unset where it has none.
  Job();

  template <class T>
  decltype(auto) get(Field field) const {
    if constexpr (std::is_same_v<T, Value>) {
      return (trees_[index_of(field)]);
    } else {
      return static_cast<T>(number(field));
    }
  }

#define MEMEST_ACCESSOR(name, Type, ...) \
  decltype(auto) name() const { return get<Type>(Field::name); }
  MEMEST_FIELDS(MEMEST_ACCESSOR)
#undef MEMEST_ACCESSOR

  double number(Field field) const { return numbers_[index_of(field)]; }
  /// The field as a user would write it; null when it is unset.
  Value value(Field field) const;
  Level level_of(Field field) const { return levels_[index_of(field)]; }
  bool is_set(Field field) const { return level_of(field) != level::unset; }
  bool is_stated(Field field) const { return level_of(field) > level::derived; }

  /// Checks and stores a user's value; null restores the default. Throws the cause.
  void assign(Field field, const Value& value, Level level);
  /// Stores a value that needs no check.
  void store(Field field, double number, Level level) {
    numbers_[index_of(field)] = number;
    levels_[index_of(field)] = level;
  }
  void store_tree(Field field, Value tree, Level level) {
    trees_[index_of(field)] = std::move(tree);
    levels_[index_of(field)] = level;
  }
  void reset(Field field);
  /// Whether every other field is the same in both.
  bool equals_but_for(Field field, const Job& other) const;

  bool has_experts() const { return experts() > 1; }
  bool is_latent() const { return kv_lora_rank() > 0; }
  bool is_moe_layer(Count layer) const;
  /// The second chunk runs from the last stage back to the first.
  bool is_v_shaped() const;

  bool is_windowed_layer(Count layer) const;
  std::uint8_t measured_kind(Count layer) const {
    return layer < std::ssize(measured_kinds) ? measured_kinds[layer] : 0;
  }

  /// An earlier module is trained, so backward must pass through this one.
  bool input_needs_gradient = false;
  /// The values of the fields that plugins declare.
  std::vector<double> plugin_fields;
  std::vector<Level> plugin_field_levels;
  /// Per layer, the kind that a plugin gave it: its index plus one, or 0.
  std::vector<std::uint8_t> layer_kinds;
  /// The same for the entry of the census that lists it.
  std::vector<std::uint8_t> measured_kinds;
  /// Stated placements that a later change of the pipeline or the model made void.
  std::bitset<kTreeFieldCount> voided;

 private:
  std::array<double, kFieldCount> numbers_{};
  std::array<Level, kFieldCount> levels_{};
  std::array<Value, kTreeFieldCount> trees_;
};

/// The job's name, else its model type.
inline const std::string& label_of(const Job& job) {
  return job.name().is_null() ? job.model_type().text() : job.name().text();
}
inline bool is_eager_pytorch(const Job& job) { return job.runtime() >= Runtime::transformers; }
inline bool uses_deepspeed(const Job& job) {
  return is_eager_pytorch(job) && job.sharding() != Sharding::none &&
         job.sharding() != Sharding::fsdp;
}

/// Why a job cannot run. It is returned, not thrown, since a search meets many.
struct Problem {
  Field field;         ///< Whose origin the message should name.
  const char* reason;  ///< A few fixed words, to count rejections by.
  std::string message;
};
using Check = std::optional<Problem>;

/// Of these fields, the one that was set last.
Field latest(const Job& job, std::initializer_list<Field> fields);

/// Solves the device and batch equations, and fills each field that follows from others.
/// It may run again after more fields are set.
Check derive(Job& job);
/// The fields that a job needs and this one lacks.
std::vector<Field> missing_fields(const Job& job);
/// Checks a complete, derived job.
Check validate(const Job& job);

}  // namespace memest
