#include "diagnosis/occupancy.hpp"

#include <numeric>

#include "support/text.hpp"

namespace memest {
namespace {

/// A full device misses its last request by little, so that anything on it could be blamed. A cause
/// must hold at least this share of the device.
constexpr double kWorthBlaming = 0.05;

/// The most that a context and its communicators usually take: by the high figures of the generic
/// device, from 2.4 GiB for one device to 6.4 GiB with six communicators. Small devices have few.
double usual_outside(double capacity) { return std::clamp(0.2 * capacity, 2.4 * kGiB, 6.4 * kGiB); }

/// In a container the process is listed by its id, as the others are. It holds just over its pool.
double own_among(std::vector<double> processes, double reserved) {
  std::ranges::sort(processes);
  const auto own = std::ranges::lower_bound(processes, reserved);
  return own == processes.end() ? processes.back() : *own;
}

}  // namespace

bool Occupancy::is_crowded() const {
  return others >= shortfall() && others >= kWorthBlaming * capacity;
}

bool Occupancy::is_fragmented() const {
  return unallocated >= shortfall() && unallocated >= kWorthBlaming * capacity;
}

bool Occupancy::is_full_outside() const {
  return outside > usual_outside(capacity) && outside >= shortfall();
}

bool Occupancy::had_room() const {
  // Without the free memory, `room` still includes the context.
  return room - requested > (states_free ? kWorthBlaming * capacity : usual_outside(capacity));
}

std::optional<Occupancy> occupancy_of(const Failure& failure) {
  const Figures& figures = failure.figures;
  if (!figures[Fact::capacity] || !figures[Fact::allocated] || !figures[Fact::requested]) return {};
  Occupancy held{.capacity = *figures[Fact::capacity],
                 .requested = *figures[Fact::requested],
                 .allocated = *figures[Fact::allocated],
                 .lists_processes = figures[Fact::own_process] || !failure.processes.empty(),
                 .states_free = figures[Fact::free].has_value()};
  const double reserved = figures[Fact::reserved].value_or(held.allocated);
  const double free = figures[Fact::free].value_or(std::max(0.0, held.capacity - reserved));
  held.unallocated = std::max(0.0, reserved - held.allocated);
  held.room = std::clamp(figures[Fact::allowed].value_or(kLargestSize) - reserved, 0.0, free);
  const double beside_pool = std::max(0.0, held.capacity - free - reserved);
  if (!held.lists_processes) {
    const bool is_usual = beside_pool <= usual_outside(held.capacity);
    held.outside = is_usual ? beside_pool : 0;
    held.others = is_usual ? 0 : beside_pool;
    return held;
  }
  const std::optional<double> named = figures[Fact::own_process];
  const double own = named ? *named : own_among(failure.processes, reserved);
  const double listed = std::reduce(failure.processes.begin(), failure.processes.end());
  held.outside = std::max(0.0, own - reserved);
  // The processes of other containers are not listed.
  held.others = std::max({0.0, listed - (named ? 0 : own), held.capacity - free - own});
  return held;
}

}  // namespace memest
