#pragma once

#include "job/device.hpp"
#include "job/spec.hpp"

// The files that describe a device, a runtime or an optimizer; docs/data-files.md has their keys.

namespace memest {

/// Parses a file. It is called when the entry is first used.
using LazyData = std::function<Value()>;

void add_device(Registry& registry, const std::string& name, const std::string& origin,
                LazyData data);
void add_runtime(Registry& registry, const std::string& name, const std::string& origin,
                 LazyData data);
void add_optimizer(Registry& registry, const std::string& name, const std::string& origin,
                   const Value& data);

/// The job's device: one of the registry's, a user's file, or the generic one where it names none.
Device load_device(const Spec& spec);

}  // namespace memest
