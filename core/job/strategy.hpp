#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <span>

#include "job/fields.hpp"

namespace memest {

/// The fields that a search varies, in the order in which it chooses them. Those before
/// `micro_batch` make a *layout*.
inline constexpr std::array kSearchFields = {Field::tp,
                                             Field::pp,
                                             Field::cp,
                                             Field::etp,
                                             Field::ep,
                                             Field::sequence_parallel,
                                             Field::sharding,
                                             Field::overlap_ep,
                                             Field::micro_batch,
                                             Field::recompute,
                                             Field::recompute_ops,
                                             Field::vpp,
                                             Field::output_takes_slot,
                                             Field::embedding_takes_slot};
/// Those of them that only a runtime's `tuning` opens. They refine a strategy, and make no new one.
inline constexpr std::array kTuningFields = {Field::etp, Field::overlap_ep, Field::recompute_ops,
                                             Field::output_takes_slot, Field::embedding_takes_slot};

constexpr bool is_tuning(Field field) {
  return std::ranges::find(kTuningFields, field) != kTuningFields.end();
}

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

  Strategy without_tuning() const {
    Strategy plain = *this;
    for (const Field field : kTuningFields) plain.set(field, 0);
    return plain;
  }

  auto operator<=>(const Strategy&) const = default;

 private:
  static std::size_t axis_of(Field field) {
    static constexpr auto axes = [] {
      std::array<std::uint8_t, kFieldCount> all{};
      for (std::size_t axis = 0; axis < kSearchFields.size(); ++axis)
        all[static_cast<std::size_t>(kSearchFields[axis])] = static_cast<std::uint8_t>(axis);
      return all;
    }();
    return axes[static_cast<std::size_t>(field)];
  }

  std::array<int, kSearchFields.size()> values_{};
  Bits varied_ = 0;
};

/// Fields, with the numbers that a job stores for them.
using FieldChanges = std::vector<std::pair<Field, double>>;

}  // namespace memest
