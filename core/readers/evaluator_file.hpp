#pragma once

#include "job/spec.hpp"

// MemEst's evaluator file, which binds slots by name. It describes no job, and so is no format.

namespace memest {

bool is_evaluator_file(const Value& document);

/// Reads it as the next source. Its formulas beat those of earlier files, and yield to hooks.
void read_evaluator_file(const Value& document, const std::string& name, Spec& spec);

}  // namespace memest
