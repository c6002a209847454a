#pragma once

#include "job/spec.hpp"

namespace memest {

/// States what a job's environment variables say of its memory. A value that has no place of its
/// own is said to lie in `path`.
void read_environment(const Value& variables, const std::string& path, Spec& spec);

}  // namespace memest
