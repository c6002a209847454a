#pragma once

#include "plan/plan.hpp"

namespace memest {

/// `--set` options, quoted for a shell.
std::string set_options(const Value::Map& set);

/// A plan in the terms of the input's own format, else as options.
Paste paste_of(const Model& model, const Plan& plan);

}  // namespace memest
