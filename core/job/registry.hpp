#pragma once

#include "support/shelf.hpp"

namespace memest {

struct Device;
struct Family;
struct Format;
struct Part;
struct Schedule;

/// Everything that memest finds by name. The built-ins, plugins and data files fill it alike,
/// before any input is read.
struct Registry {
  Shelf<Part> parts;
  Shelf<Family> families;
  Shelf<Format> formats;
  Shelf<Device> devices;
  Shelf<Schedule> schedules;
};

}  // namespace memest
