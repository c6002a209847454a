#pragma once

#include "job/fields.hpp"
#include "support/shelf.hpp"

namespace memest {

struct Device;
struct Family;
struct Format;
struct LogFormat;
struct Optimizer;
struct Part;
class Runtime;
struct Schedule;

/// Everything that memest finds by name. The built-ins, plugins and data files fill it alike,
/// before any input is read.
struct Registry {
  Shelf<Part> parts;
  Shelf<Family> families;
  Shelf<Runtime> runtimes;
  Shelf<Format> formats;
  Shelf<Device> devices;
  Shelf<Optimizer> optimizers;
  Shelf<Schedule> schedules;
  Shelf<LogFormat> logs;

  /// The values that a field may take, where those are names; else nothing.
  std::vector<std::string> choices(Field field) const {
    if (field == Field::runtime) return runtimes.names();
    if (field == Field::optimizer) return optimizers.names();
    if (field == Field::schedule) return schedules.names();
    return choice_names(info(field).type.choices);
  }
};

}  // namespace memest
