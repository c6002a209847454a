#pragma once

#include <algorithm>
#include <array>
#include <compare>

#include "job/fields.hpp"

namespace memest {

/// The fields that a search varies. The first `kDegrees` cut up the devices.
inline constexpr std::array kSearchFields = {Field::tp,
                                             Field::pp,
                                             Field::cp,
                                             Field::ep,
                                             Field::vpp,
                                             Field::micro_batch,
                                             Field::sequence_parallel,
                                             Field::sharding,
                                             Field::recompute};
constexpr std::size_t kDegrees = 4;

/// A value for each of `kSearchFields`.
class Strategy {
 public:
  template <class T = Count>
  T get(Field field) const {
    return static_cast<T>(values_[axis_of(field)]);
  }
  void set(Field field, Count value) { values_[axis_of(field)] = static_cast<int>(value); }

  /// Whether the search chose the field's value; else it is the job's own.
  bool varies(Field field) const { return (varied_ >> axis_of(field) & 1U) != 0; }
  void vary(Field field) { varied_ |= 1U << axis_of(field); }

  auto operator<=>(const Strategy&) const = default;

 private:
  static constexpr std::size_t axis_of(Field field) {
    return std::ranges::find(kSearchFields, field) - kSearchFields.begin();
  }

  std::array<int, kSearchFields.size()> values_{};
  Bits varied_ = 0;
};

/// Fields, with the numbers that a job stores for them.
using FieldChanges = std::vector<std::pair<Field, double>>;

}  // namespace memest
