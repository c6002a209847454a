#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "job/choices.hpp"
#include "job/field_table.hpp"
#include "memest/value.hpp"

namespace memest {

using Count = std::int64_t;

constexpr int kMostLayers = 10000;
constexpr std::size_t kMostKinds = 255;
/// No kind of layer can have one of these names, since scopes and the census use them. In
/// `layer_kinds`, mtp, embedding and output list the parts that those blocks have.
constexpr std::string_view kReservedKinds =
    "none selective full dense moe mtp layer embedding output";
constexpr int kMostStages = 1024;
constexpr int kMostMicroBatches = 65536;

enum class Field : std::uint16_t {
#define MEMEST_ENUMERATE(name, ...) name,
  MEMEST_FIELDS(MEMEST_ENUMERATE)
#undef MEMEST_ENUMERATE
};

/// Few blocks depend on these, so their prices are kept from one value to the next.
constexpr std::array kCarriedFields = {Field::vpp, Field::embedding_takes_slot,
                                       Field::output_takes_slot};
constexpr bool is_carried(Field field) {
  return field == kCarriedFields[0] || field == kCarriedFields[1] || field == kCarriedFields[2];
}

#define MEMEST_TALLY(...) +1  // NOLINT(bugprone-macro-parentheses)
constexpr std::size_t kTreeFieldCount =
    MEMEST_NAMED_FIELDS(MEMEST_TALLY) MEMEST_TREE_FIELDS(MEMEST_TALLY);
constexpr std::size_t kFieldCount = MEMEST_FIELDS(MEMEST_TALLY);
#undef MEMEST_TALLY

template <class Enum>
constexpr std::size_t index_of(Enum value) {
  return static_cast<std::size_t>(value);
}

/// Whether a job stores the field as a Value, not as a number.
constexpr bool is_tree(Field field) { return index_of(field) < kTreeFieldCount; }

enum class Group : std::uint8_t {
  model,
  experts,
  images,
  batch,
  parallel,
  pipeline,
  recompute,
  training,
  objective,
  kernels,
  zero,
  bytes,
  formulas,
  device
};
constexpr std::string_view kGroups =
    "model experts images batch parallel pipeline recompute training objective kernels zero bytes "
    "formulas device";

/// What a field accepts.
struct FieldType {
  enum class Form : std::uint8_t {
    count,
    real,
    size,
    flag,
    choice,
    set,
    text,
    name,  ///< Of an entry in the registry.
    pattern,
    numbers,
    grid,
    counts,
    ranges,
    census,
    names,
    kinds,
    properties
  };
  Form form;
  double least = 0;
  double most = 0;
  std::string_view choices = {};
  std::optional<double> fallback = {};
  std::string_view fallback_name = {};
  int first_minor = 0;      ///< The minor version of the plugin ABI that first had it.
  bool is_fixed = false;    ///< Part of the strategy: hooks may read it but not write it.
  bool is_assumed = false;  ///< Its default is reported under `assumptions`.

  constexpr FieldType or_else(double value) {
    fallback = value;
    return *this;
  }
  constexpr FieldType since(int minor) {
    first_minor = minor;
    return *this;
  }
  constexpr FieldType fixed() {
    is_fixed = true;
    return *this;
  }
  constexpr FieldType assumed() {
    is_assumed = true;
    return *this;
  }
};

struct FieldInfo {
  Field field;
  const char* name;
  Group group;
  FieldType type;
  std::string_view aliases;
  std::string_view help;
};

const FieldInfo& info(Field field);
/// Every field, by group.
std::span<const Field> all_fields();
std::vector<std::string> field_names();
/// Looks up a name or alias, whatever its case.
std::optional<Field> find_field(std::string_view name);

/// The names in a list of choices, without their aliases.
std::vector<std::string> choice_names(std::string_view choices);
std::optional<int> find_choice(std::string_view choices, std::string_view name);
template <class Enum>
std::string choice_name(std::string_view choices, Enum value) {
  return choice_names(choices)[index_of(value)];
}

/// Checks a value against its field, and returns it as a job stores it: a number for every field
/// but the trees. Throws the cause, without the place.
Value check_value(Field field, const Value& value);
/// The reverse, for a field that is stored as a number.
Value display_value(Field field, double number);
Bits parse_recompute_ops(const Value& value);

}  // namespace memest
