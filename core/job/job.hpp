#pragma once

#include <any>
#include <array>
#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/registry.hpp"
#include "job/schedule.hpp"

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
  /// Every field at its default, or unset where it has none. Without a registry, which must
  /// outlive it, a job serves only to show those defaults.
  explicit Job(const Registry* registry = nullptr);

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
  MEMEST_TREE_FIELDS(MEMEST_ACCESSOR)
  MEMEST_NUMBER_FIELDS(MEMEST_ACCESSOR)
#undef MEMEST_ACCESSOR

  const Registry& registry() const { return *registry_; }
  const Runtime& runtime() const { return runtime_->get(); }
  const Optimizer& optimizer() const { return optimizer_->get(); }
  /// A plugin may add its schedule after the input is read. Until then the name stands for 1F1B.
  const Schedule& schedule() const { return *schedule_; }
  bool knows_schedule() const;
  const std::string& text(Field field) const { return trees_[index_of(field)].text(); }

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
  void copy(Field field, const Job& from, Level level);
  void reset(Field field);
  bool has_same_fields(const Job& other) const;

  /// The rows of one pass: a pair of sequences counts as two.
  double sequences() const {
    return number(Field::micro_batch) * (compares_pairs(objective()) ? 2 : 1);
  }
  bool trains_all_weights() const {
    return !freeze() && lora_rank() == 0 && !is_set(Field::trained_layers) && !only_infers;
  }
  /// One column takes the place of the output matrix.
  bool has_value_head() const {
    return is_critic || (objective() == Objective::reward && !is_set(Field::logit_bytes));
  }
  bool has_experts() const { return experts() > 1; }
  bool is_latent() const { return kv_lora_rank() > 0; }
  bool is_moe_layer(Count layer) const;
  bool is_v_shaped() const { return schedule().turns_back; }

  bool is_windowed_layer(Count layer) const;
  std::uint8_t measured_kind(Count layer) const {
    return layer < std::ssize(measured_kinds) ? measured_kinds[layer] : 0;
  }

  /// An earlier module is trained, so backward must pass through this one.
  bool input_needs_gradient = false;
  /// No backward follows its forward, as for a reference model.
  bool only_infers = false;
  /// Its output is one value for each token, as a critic's is.
  bool is_critic = false;
  /// In the job of an end whose copy is trained: bytes per weight of the original beside it.
  std::optional<double> original_bytes;
  /// Its runtime is eager PyTorch, whose autograd decides what is kept.
  bool has_autograd = false;
  /// Where its runtime all-reduces whole gradients, the bytes of a bucket. With 0 it scatters them,
  /// a block at a time.
  double all_reduce_bucket = 0;
  struct OwnValue {
    Value value;
    Level level;

    bool operator==(const OwnValue&) const = default;
  };
  /// The values of the fields that plugins declare.
  std::vector<OwnValue> plugin_fields;
  /// Per layer, the kind that a plugin gave it: its index plus one, or 0.
  std::vector<std::uint8_t> assigned_kinds;
  /// The same for the entry of the census that lists it.
  std::vector<std::uint8_t> measured_kinds;
  /// Stated placements that a later change of the pipeline or the model made void.
  std::bitset<kTreeFieldCount> voided;
  /// What a user's code keeps on the job for its own formulas. Null where there is nothing.
  std::shared_ptr<const std::map<std::string, std::any>> variables;
  /// Per layer, the job that a user's code made for it, or null. Null where no layer has one.
  std::shared_ptr<const std::vector<std::shared_ptr<const Job>>> layer_jobs;

 private:
  void store_name(Field field, std::string name, Level level);

  const Registry* registry_;
  const Shelf<Runtime>::Entry* runtime_ = nullptr;
  const Shelf<Optimizer>::Entry* optimizer_ = nullptr;
  const Schedule* schedule_ = nullptr;
  std::array<double, kFieldCount> numbers_{};
  std::array<Level, kFieldCount> levels_{};
  std::array<Value, kTreeFieldCount> trees_;
};

/// The job's name, else its model type.
inline const std::string& label_of(const Job& job) {
  return job.name().is_null() ? job.model_type().text() : job.name().text();
}

/// Why a job cannot run. It is returned, not thrown, since a search meets many.
struct Problem {
  Field field;         ///< Whose origin the message should name.
  const char* reason;  ///< A few fixed words, to count rejections by.
  std::string message;
};
using Check = std::optional<Problem>;

/// A plugin's word that it cannot price this strategy. A search goes on to the next one.
class Rejection : public InputError {
 public:
  using InputError::InputError;
};

/// Of these fields, the one that was set last.
Field latest(const Job& job, std::initializer_list<Field> fields);

/// Solves the device and batch equations, and fills each field that follows from others but for
/// the byte widths. It may run again after more fields are set.
Check derive(Job& job);

/// What takes the weights' type in a framework, where the precision alone would give it another.
struct InWeightType {
  bool gradients = false;
  bool adapters = false;
  bool stream = false;
};
/// Fills the byte widths from the precision.
void derive_widths(Job& job, InWeightType in_weight_type);

/// A problem unless one field's count divides the other's.
Check divides(const Job& job, Field part, Field whole, const char* reason);
/// Checks a complete, derived job, but for what its layers' operations require.
Check validate(const Job& job);

}  // namespace memest
